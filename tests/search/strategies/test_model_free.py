from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Study, qd_score
from illumap.search.elites import Elites
from illumap.search.strategies import STRATEGIES
from illumap.search.strategies.illumination import gaussian, iso_line


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), max_size=30), st.integers(0, 30))
def test_elites_are_each_cells_first_best_however_they_are_batched(entries, cut):
    cells, scores = np.array(entries, dtype=int).reshape(-1, 2).T
    elites, points = Elites(6, 1), np.arange(len(cells), dtype=float)[:, None]
    for part in (slice(cut), slice(cut, None)):
        elites.add(points[part], scores[part].astype(float), cells[part])
    expected = [np.where(cells == cell, scores, -1).argmax() for cell in dict.fromkeys(cells)]
    assert elites.points[:, 0].tolist() == expected


def test_mutations_have_the_published_widths():
    rng = np.random.default_rng(0)
    assert gaussian(np.zeros((1, 2)), 20_000, rng).std() == pytest.approx(0.1, rel=0.02)
    along, across = iso_line(np.array([[0.0, 0.0], [100.0, 0.0]]), 20_000, rng).T
    assert across.std() == pytest.approx(0.01, rel=0.02)
    # Half of the mates are the parent itself.
    assert np.minimum(abs(along), abs(along - 100)).mean() == pytest.approx(
        0.2 * 100 * np.sqrt(2 / np.pi) / 2, rel=0.05
    )


def test_map_elites_breeds_from_the_elites_that_pyribs_keeps():
    study = Study(problem="arm", strategy="map-elites").run(1000)
    trials, _ = STRATEGIES["map-elites"](study.task).elites(study.history)
    assert sorted(trials) == sorted(study.elites())


@pytest.mark.parametrize("strategy", ["map-elites", "cma-mae"])
def test_a_batch_reads_only_the_new_samples(strategy):
    class Watched(np.ndarray):
        def __getitem__(self, rows):
            read.append(len(part := np.asarray(self)[rows]))
            return part

        def __array_ufunc__(self, *arguments, **options):
            raise AssertionError("a pass over all samples")

    study, read = Study(problem="sphere", strategy=strategy).run(2048), []
    history = study.history
    values = {name: column.view(Watched) for name, column in history.values.items()}
    study.search.propose(replace(history, values=values, designs=history.designs.view(Watched)), 16)
    assert 0 < max(read) <= 8 * 16


def test_cma_mae_climbs_with_late_lost_and_failed_trials():
    def run(disorder):
        study, rng = Study(problem="sphere", strategy="cma-mae"), np.random.default_rng(0)
        lost = np.arange(0)
        while len(study.history) < 6000:
            trials = study.ask(int(rng.integers(1, 80)))
            lost = np.append(lost, trials[rng.random(len(trials)) < disorder / 4])
            out = rng.permutation(np.setdiff1d(study.history.pending, lost))
            told = out[rng.random(len(out)) >= disorder]
            failed = np.where(rng.random(len(told)) < disorder / 4, np.nan, 0)
            study.tell(told, {n: v + failed for n, v in study.evaluate(study.history.designs[told]).items()})
        return qd_score(study.task, study.history.told(study.task.feasible(study.history.values)))

    assert run(disorder=0.3) > 0.85 * run(disorder=0)


@pytest.mark.parametrize("size", [1, 150])
def test_cma_mae_never_waits_for_results(study, size):
    made = study("cma-mae", size=size).run(100)
    assert [len(made.ask(4096)) for _ in range(2)] == [4096, 4096]
    made.tell(made.history.pending[::-1])
    assert np.isfinite(made.ask_designs(100)).all()
