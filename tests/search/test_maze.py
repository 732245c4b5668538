import io
import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import pytest
from PIL import Image

from illumap.contracts.definitions import StudyRequest
from illumap.errors import Refusal
from illumap.search.defining import define
from illumap.search.history import History
from illumap.search.loop import Search
from illumap.search.problems.maze import sample
from illumap.space import Space
from illumap.surrogate.fitting import fit
from support import problem


def defined(**fields):
    return define(StudyRequest(problem="maze", **fields))


def weights_of(samples):
    return np.array([list(each.parameters.values()) for each in samples])


@pytest.fixture(scope="module")
def study(server):
    study = server.client.create_study(problem="maze", maze={"hidden": 5}, strategy="map-elites", budget=500)
    study.wait()
    return study


def test_the_default_is_the_thesiss_study():
    definition = defined()
    strategy = definition.strategy
    assert (strategy.name, strategy.mutation, strategy.initial, strategy.batch) == ("map-elites", "gaussian", 200, 30)
    assert (definition.budget, definition.bins, len(definition.parameters)) == (150_200, [30, 30], 22)
    assert (defined(budget=300).strategy, defined(strategy="sphen").budget) == (strategy, 256)
    assert len(defined(maze={"hidden": 5}).parameters) == 52
    assert define(StudyRequest(**definition.model_dump())) == definition


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"parameters": [{"name": "a", "low": 0, "high": 1}]}, "the 22 weights h1_plus45"),
        ({"simulation": {"preset": "open"}}, "only the problem wind or wind-thesis"),
        ({"strategy": "sail"}, "sail needs"),
        ({"objective": {"name": "speed", "goal": "max"}}, "no value 'speed'"),
    ],
)
def test_what_the_maze_cannot_run_is_refused(fields, words):
    with pytest.raises(Refusal, match=words):
        defined(**fields)


def test_a_studys_samples_are_the_episodes_of_their_weights(client, study):
    samples = list(study.samples())
    episodes = client.drive(weights=weights_of(samples))
    assert len(samples) == 500
    assert [s.values for s in samples] == [e.model_dump(exclude_none=True) for e in episodes]
    assert len(study.archive().elites) > 1.2 * len({(e.x // (40 / 3), e.y // (40 / 3)) for e in episodes[:200]})


def test_an_elites_path_leads_to_its_cell(client, study):
    for elite in study.archive().elites[::20]:
        episode = client.maze_path(study.id, elite.id)
        assert episode.path_length == elite.values["path_length"]
        assert np.clip(episode.path[-1], 0, 400) == pytest.approx(elite.centre, abs=400 / 60 + 1e-9)


def test_the_pictures_show_the_walls_and_the_paths(server, study):
    @cache
    def pixels(name):
        return np.array(Image.open(io.BytesIO(server.get(f"/v1/studies/{study.id}/{name}").content)).convert("RGB"))

    def ink(name):
        return (pixels(name) == 0x1B).all(axis=2).mean()

    assert ink("map.png") > 0.005
    assert ink("paths.png?samples=1") > 0.005
    assert (pixels("paths.png?samples=1") != pixels("paths.png?samples=2"))[100:-100].any()


def test_only_a_maze_studys_samples_have_paths(server, client, study):
    assert "no evaluated sample 500" in problem(server.get(f"/v1/studies/{study.id}/samples/500/path"), 422)
    assert "samples.1" in problem(server.get(f"/v1/studies/{study.id}/paths.png?samples=1,b"), 422)
    other = client.create_study(problem="arm", budget=2)
    assert "only the samples of the problem maze" in problem(server.get(f"/v1/studies/{other.id}/paths.png"), 409)
    with pytest.raises(Refusal, match="only the problem maze"):
        client.create_study(problem="arm", maze={})


def swapped(weights):
    """The same controllers, with their two hidden neurons exchanged."""
    return weights[:, [*range(8, 16), *range(8), 17, 16, 18, 20, 19, 21]]


def models_of(model_on):
    """Of a smooth function of what the controllers do."""
    definition, rng = defined(strategy="expected-gain", maze={"model_on": model_on}), np.random.default_rng(0)
    weights = rng.uniform(-1, 1, (64, 22))
    speeds = sample(weights, rng.uniform(-1, 1, (50, 7))).mean(axis=1)
    history = History(
        Space(definition.parameters), weights, np.arange(64), dict.fromkeys(definition.needed, speeds), np.arange(0)
    )

    def fitted(name, samples, options):
        return fit(models.inputs(history.points(slice(samples))), speeds[:samples], options)

    return (models := Search(definition, fitted).models(history)), history.points()


def test_models_on_phenotypes_know_a_controller_in_another_order_and_models_on_weights_do_not():
    for model_on, knows in (("phenotypes", True), ("weights", False)):
        models, points = models_of(model_on)
        assert np.allclose(models.mean("x", swapped(points)), models.mean("x", points)) == knows


def test_a_model_on_phenotypes_has_its_slope_by_the_weights():
    models, points = models_of("phenotypes")
    points, along = 0.1 + 0.8 * points[:8], np.random.default_rng(1).normal(size=(8, 22)) * 1e-6
    change = (models.mean("x", points + along) - models.mean("x", points - along)) / 2
    assert (models.slopes(["x"], points)["x"] * along).sum(axis=1) == pytest.approx(change, rel=1e-2)


def test_a_study_on_phenotypes_predicts_and_leaves_no_model_behind(server, client):
    def owned_by_none():
        with closing(sqlite3.connect(server.data / "illumap.sqlite")) as store:
            return store.execute("SELECT count(*) FROM models WHERE bare AND study_id IS NULL").fetchone()

    before = owned_by_none()
    study = client.create_study(
        problem="maze", maze={"model_on": "phenotypes", "probes": 4}, strategy="expected-gain", budget=48
    )
    assert study.wait().evaluations == 48
    assert set(study.progress()[-1].errors) == {"path_length", "x", "y"}
    for each in study.prediction_map(bins=8).result.predictions:
        length, x, y = (estimate.mean for estimate in each.predicted.values())
        assert length >= np.hypot(x - 200, y - 200) - 1e-9
    assert owned_by_none() == before
