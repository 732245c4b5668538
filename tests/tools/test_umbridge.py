"""illumap's models through the real UM-Bridge client."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import umbridge

from illumap.contracts.base import MAX_WAITERS
from support import CIRCLE


@pytest.fixture
def model(server):
    return lambda name: umbridge.HTTPModel(f"{server.url}/umbridge", name)


@pytest.fixture(scope="module")
def fitted(server):
    x = np.random.default_rng(8).random((30, 2))
    return server.client.fit(x=x, y=np.sin(3 * x[:, 0]) + x[:, 1]).id


def test_the_simulator_gives_what_the_api_gives(model, client):
    wind, outline = model("wind"), [[0, 0], [20, 0], [5, 15]]
    settings = {"fidelity": "draft", "steps": 100, "site": {"wind": [{"direction": 250}]}}
    config = settings | {"corners": 3, "outputs": ["drag", "speedup"]}
    assert (wind.get_input_sizes(), wind.get_output_sizes()) == ([8], [5])
    assert (wind.get_input_sizes(config), wind.get_output_sizes(config)) == ([6], [2])
    output = wind([np.ravel(outline).tolist()], config)
    result = client.simulate({"outline": outline}, **settings).result
    assert output == [[result.drag, result.speedup]]

    output = model("wind-thesis")([CIRCLE], {"steps": 100})
    result = client.simulate({"genome": CIRCLE}, preset="thesis", steps=100).result
    assert output == [[result.u_max, result.enstrophy]]


def test_a_fitted_model_gives_means_and_deviations(server, model, client, fitted):
    [name] = [name for name in umbridge.supported_models(f"{server.url}/umbridge") if fitted in name]
    served, expected = model(name), client.predict(fitted, [[0.2, 0.7], [0.6, 0.1]])
    assert served.supports_evaluate() and not served.supports_gradient()
    assert (served.get_input_sizes(), served.get_output_sizes()) == ([2], [1, 1])
    assert served([[0.2, 0.7]])[0] == pytest.approx([np.sin(0.6) + 0.7], abs=0.01)
    assert served([[0.2, 0.7, 0.6, 0.1]], {"rows": 2}) == [expected.mean, expected.std]


def test_categories_go_by_index_and_a_deleted_model_is_gone(model, client):
    x = [[stone, size / 10] for stone in ("granite", "basalt") for size in range(10)]
    fit = client.fit(x=x, y=[[size + 5 * (stone == "granite"), -size] for stone, size in x], kind="linear")
    served, [choices] = model(f"model-{fit.id}"), fit.result.categories.values()
    assert served([[choices.index("granite"), 0.25]])[0] == pytest.approx([5.25, -0.25], abs=1e-4)
    with pytest.raises(Exception, match=r"InvalidInput.*is 0.5; give the index of a choice: 0 for"):
        served([[0.5, 0.25]])
    client.delete_model(fit.id)
    with pytest.raises(Exception, match="ModelNotFound"):
        served([[0, 0.25]])


@pytest.mark.parametrize(
    ("path", "body", "kind", "message"),
    [
        ("Evaluate", {"name": "none", "input": "bad"}, "ModelNotFound", "none"),
        ("Gradient", {"name": "model-0"}, "ModelNotFound", "model-0"),
        ("ModelInfo", {"name": "model-../studies"}, "ModelNotFound", "studies"),
        ("ApplyHessian", {"name": "wind"}, "UnsupportedFeature", "ApplyHessian"),
        ("Evaluate", {"name": "wind", "input": [[0, 0]]}, "InvalidInput", "takes [8]"),
        ("Evaluate", {"name": "wind", "input": [[0] * 8, [1]]}, "InvalidInput", "takes [8]"),
        ("Evaluate", {"name": "wind", "input": [[float("nan")] * 8]}, "InvalidInput", "NaN"),
        ("Evaluate", {"name": "wind", "input": [[0, 0, 1, 1, 2, 2, 3, 3]]}, "InvalidInput", "no area"),
        ("InputSizes", {"name": "wind", "config": {"cornes": 3}}, "InvalidInput", "cornes"),
        ("OutputSizes", {"name": "wind", "config": {"outputs": ["comfort"]}}, "InvalidInput", "choose from speedup"),
        ("InputSizes", {"name": "wind", "config": {"preset": "thesis"}}, "InvalidInput", "wind-thesis"),
        ("Evaluate", [], "InvalidInput", "object"),
    ],
)
def test_errors_have_the_protocols_form(server, path, body, kind, message):
    response = server.post(f"/umbridge/{path}", data=json.dumps(body))  # with no content type
    assert response.status_code == 400
    [(key, error)] = response.json().items()
    assert (key, list(error), error["type"]) == ("error", ["type", "message"], kind)
    assert message in error["message"]


def test_more_calls_at_once_than_threads_are_all_answered(server, fitted):
    body = {"name": f"model-{fitted}", "input": [[0.2, 0.7]]}
    with ThreadPoolExecutor(count := 2 * MAX_WAITERS) as pool:
        statuses = set(pool.map(lambda _: server.post("/umbridge/Evaluate", body).status_code, range(count)))
    assert 200 in statuses and statuses <= {200, 503}
