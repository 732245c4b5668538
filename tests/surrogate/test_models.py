import json

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from illumap.client import Refusal
from support import BOWL, bowl, problem


def noisy(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, (1, 1000), (rows, 2))
    return x, np.sin(6 * x[:, 0]) + x[:, 1] / 1000 + rng.normal(0, 0.1, rows)


def test_predictions_equal_scikit_learns_with_the_same_hyperparameters(client):
    (x, y), (query, _) = noisy(150, 0), noisy(40, 1)
    model = client.fit(x=x, y=y)
    h = model.result.hyperparameters
    kernel = h.variance * Matern(h.length_scales, nu=2.5) + WhiteKernel(h.noise)
    theirs = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(x, y - h.mean)
    mean, std = theirs.predict(query, return_std=True)
    ours = client.predict(model.id, query)
    assert ours.mean == pytest.approx(mean + h.mean, abs=1e-6)
    assert ours.std == pytest.approx(std, abs=1e-6)


def test_the_noise_is_learned_and_intervals_cover_new_observations(client):
    (x, y), (query, truth) = noisy(150, 0), noisy(1000, 2)
    model = client.fit(x=x, y=y)
    assert model.result.hyperparameters.noise**0.5 == pytest.approx(0.1, rel=0.2)
    prediction = client.predict(model.id, query)
    assert 0.9 < np.mean(np.abs(truth - prediction.mean) < 1.96 * np.array(prediction.std)) < 0.98


@pytest.mark.parametrize(("x", "y"), [([[1]], [5]), ([[1], [2], [3]], [5, 5, 5]), ([[1], [1]], [4, 6])])
def test_degenerate_data_give_the_obvious_answer(client, x, y):
    prediction = client.predict(client.fit(x=x, y=y).id, [[1]])
    assert prediction.mean == pytest.approx([5])
    assert np.isfinite(prediction.std).all()


def test_a_model_of_a_study_takes_designs_in_the_users_units_and_leaves_failures_out(client):
    study = client.create_study(**BOWL, strategy="map-elites", budget=40)
    trials = study.ask(40)
    study.tell([{"id": t.id, "values": bowl(t.parameters) if t.id != 3 else None} for t in trials])
    model = client.fit(study=study.id)
    assert model.result.sample_ids == [id for id in range(40) if id != 3]
    assert client.predict(model.id, [[0.5, -0.3]]).mean == pytest.approx([0.34], abs=0.01)
    other = client.fit(study=study.id, value="gap", samples=20)
    assert other.result.rows == 19
    assert client.predict(other.id, [[0.5, -0.3]]).mean == pytest.approx([0.8], abs=0.01)
    with pytest.raises(Refusal, match="no value 'drag'"):
        client.fit(study=study.id, value="drag")
    with pytest.raises(Refusal, match="length 3; this model takes 2"):
        client.predict(model.id, [[0, 0, 0]])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"x": [[1], [2]], "y": [1]}, 422, "2 rows but y has 1"),
        ({"x": [[1], [2, 3]], "y": [1, 2]}, 422, "row 1"),
        ({"x": [[1], [float("nan")]], "y": [1, 2]}, 422, "x.1.0: NaN"),
        ({"x": [], "y": []}, 422, "at least 1"),
        ({"x": [[1]] * 5000, "y": [1] * 5000}, 422, "at most 4096"),
        ({"x": [[1]]}, 422, "both x and y"),
        ({"study": "nothing"}, 404, "no study 'nothing'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(server, body, status, cause):
    assert cause in problem(server.post("/v1/models", data=json.dumps(body)), status)


def test_an_unknown_id_is_named(server):
    assert "no model 'nothing'" in problem(server.post("/v1/models/nothing/predict", {"x": [[1]]}), 404)
