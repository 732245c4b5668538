import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import norm

from harness import Study, qd_score
from illumap.search.problems.polygons import measure
from illumap.search.strategies.gain import OPTIMISM, Gain


def cells_of(study, trials):
    task = study.task
    return task.cells().locate(task.measures(study.evaluate(study.history.designs[trials])))


def test_gain_is_the_sum_over_cells_of_chance_times_improvement():
    study = Study(problem="arm").run(16)
    task, models, rng = study.task, study.search.models(study.history), np.random.default_rng(0)
    points = rng.random((20, 10))

    def belief(name):
        mean, variance = models.predict(name, points)
        return mean[:, None], np.sqrt(variance + models[name].hyperparameters.noise)[:, None], np.sqrt(variance)

    edges = np.r_[-np.inf, np.linspace(-10, 10, 17)[1:-1], np.inf]
    along_x, along_y = (np.diff(norm.cdf(edges, *belief(name)[:2])) for name in ("tip_x", "tip_y"))
    bars = np.zeros(256)
    np.maximum.at(bars, cells_of(study, np.arange(16)), study.history.values["quality"])
    mean, std, latent = belief("quality")
    z = (mean + OPTIMISM * latent[:, None] - bars) / std
    improvement = (std * (z * norm.cdf(z) + norm.pdf(z)) / 100).reshape(-1, 16, 16)
    expected = np.einsum("ni,nj,nij->n", along_x, along_y, improvement)

    estimates = [Gain(task, study.history, models, rng)(points).gains[:, 1:].mean(axis=1) for _ in range(256)]
    np.testing.assert_allclose(np.mean(estimates, axis=0), expected, rtol=0.03)


def test_needs_fewer_evaluations_than_sphen_on_the_polygons():
    ours = Study(problem="polygons").run(96)
    sphen = Study(problem="polygons", strategy={"name": "sphen", "generations": 128}).run(160)
    assert qd_score(ours.task, ours.history.values) > qd_score(sphen.task, sphen.history.values)


def test_a_batch_spreads_over_cells_that_no_pending_trial_claims(study):
    made = study("expected-gain", noisy=False).run(24)
    first, second = cells_of(made, made.ask(12)), cells_of(made, made.ask(12))
    assert len({*first, *second}) == 24


def test_designs_keep_apart_even_in_a_single_cell(study):
    made = study("expected-gain", features=[{"name": "u", "bins": 1}], noisy=False).run(16)
    first, second = made.ask(6), made.ask(6)
    designs = made.history.designs
    assert pdist(designs[first]).min() > 0.02
    assert cdist(designs[first], designs[second]).min() > 0.02


def test_cheap_values_are_computed_not_modelled():
    def evaluate(genomes):
        return {**measure(genomes), "enstrophy": genomes[:, 0]}

    study = Study(
        evaluate,
        problem="wind-thesis",
        strategy="expected-gain",
        objective={"name": "perimeter", "goal": "min", "low": 0, "high": 5},
        features=[{"name": "area", "low": 0.01, "high": 0.6, "bins": 64}],
        constraints=[{"name": "r0", "low": 0.5}],
    ).run(16)
    study.search._fit = None  # any fit would raise
    trials = study.ask(16)
    assert len(set(cells_of(study, trials))) == 16
    assert study.history.designs[trials, 0].min() >= 0.5


def test_finds_and_stays_in_a_feasible_region_that_the_first_samples_miss(study):
    made = study(
        "expected-gain",
        change=lambda x, values: {**values, "load": ((x - [0.15, 0.85, 0.15, 0.85]) ** 2).sum(axis=1)},
        constraints=[{"name": "load", "high": 0.06}],
    ).run(64)
    feasible = made.task.feasible(made.history.values)
    assert not feasible[:16].any()
    assert feasible[48:].mean() > 0.6


@pytest.mark.parametrize(("scale", "offset", "goal"), [(1e-60, 0, "max"), (-1e90, 0, "min"), (1, 1e6, "max")])
def test_units_do_not_matter(study, scale, offset, goal):
    def span(low, high):
        return dict(zip(("low", "high"), sorted([low * scale + offset, high * scale + offset]), strict=True))

    made = study(
        "expected-gain",
        change=lambda x, values: {name: column * scale + offset for name, column in values.items()},
        objective={"name": "y", "goal": goal, **span(0.5, 1)},
        features=[{"name": name, "bins": 8, **span(0, 1)} for name in "uv"],
    ).run(48)
    plain = study("expected-gain").run(48)
    assert qd_score(made.task, made.history.values) == pytest.approx(
        qd_score(plain.task, plain.history.values), rel=0.05
    )


def test_learns_which_choice_is_best(study):
    parameters = [{"name": f"x{i}", "low": 0, "high": 1} for i in range(2)] + [{"name": "c", "choices": list("abcde")}]
    made = study(
        "expected-gain",
        parameters=parameters,
        change=lambda x, values: {"y": 0.6 + 0.1 * x[:, 0] + 0.3 * (x[:, 2] == 3), "u": x[:, 0], "v": x[:, 1]},
    ).run(32)
    assert np.mean(made.ask_designs(16)[:, 2] == 3) > 0.8


@pytest.mark.parametrize(
    ("size", "features", "archive", "count"),
    [
        (1, [{"bins": 1000}], {}, 300),
        (1000, [{}, {}], {}, 2),
        (6, [{"bins": 10}] * 5, {}, 4096),
        (6, [{}] * 6, {"kind": "cvt", "cells": 200}, 16),
    ],
)
def test_works_at_the_limits(study, size, features, archive, count):
    made = study(
        "expected-gain",
        size=size,
        change=lambda x, values: {**values, **{f"f{i}": x[:, i % size] for i in range(6)}},
        features=[{"name": f"f{i}", "low": 0, "high": 1, **fields} for i, fields in enumerate(features)],
        archive=archive,
        noisy=False,
    ).run(16)
    trials = made.ask(count)
    assert len(np.unique(made.history.designs, axis=0)) == 16 + count
    assert len(set(cells_of(made, trials))) > 0.7 * count


def test_a_range_that_no_sample_reaches_still_leads_uphill(study):
    made = study("expected-gain", objective={"name": "y", "goal": "max", "low": 50, "high": 51}).run(16)
    made.tell(made.ask(8))
    quality = made.history.values["y"]
    assert quality[16:].mean() > quality[:16].mean()
