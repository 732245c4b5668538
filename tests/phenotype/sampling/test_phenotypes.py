import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import kendalltau

from illumap.arrays import pack
from illumap.context import Context
from illumap.errors import Refusal
from illumap.jobs.job import Job
from illumap.phenotype.networks.probes import Probes
from illumap.phenotype.sampling import jobs, records
from illumap.settings import Settings
from illumap.store.records import find
from illumap.store.tables import phenotype_data, phenotype_sets
from support import problem

WIRED = {"kind": "dcgpann", "inputs": 1, "functions": ["sum"], "connections": [[0]], "weights": [[1]], "biases": [0]}


def chain(*weights):
    return {"kind": "mlp", "layers": [{"weights": each} for each in weights]}


def test_the_public_call_gives_outputs_input_by_input(server):
    layers = [
        {"weights": [[1, 0], [0, 1], [1, 1]], "bias": [0, 0, -1], "activation": "relu"},
        {"weights": [[1, 1, 1], [1, 0, -1]], "bias": [0, 0.5], "activation": "tanh"},
    ]
    wired = {"inputs": 2, "functions": ["relu", "elu", "sum"], "connections": [[0, 1], [0], [2, 2]], "outputs": [4, 1]}
    wired |= {"kind": "dcgpann", "weights": [[1, -1], [3], [1, 2]], "biases": [0, 0, 1]}
    body = {"networks": [{"kind": "mlp", "layers": layers}, wired], "inputs": [[1, 2], [0.5, -1]]}
    phenotypes = server.post("/v1/phenotypes", body).json()["phenotypes"]
    assert_allclose(phenotypes, [np.tanh([5, -0.5, 0.5, 1]), [1, 2, 5.5, -1]])


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (chain([[1, 2]]), "takes 2 inputs, but a probe has 1"),
        (chain([[1], [2]]), "has 2 outputs but network 0 has 1"),
        (chain([[1], [2]], [[1, 2, 3]]), "layer 1 takes 3 inputs but layer 0 gives 2"),
        (chain([[1], [2, 3]]), "rows of weights have 1 to 2"),
        ({"kind": "mlp", "layers": [{"weights": [[1]], "bias": [1, 2]}]}, "bias has 2 numbers"),
        (chain(*[[[1e100]]] * 4), "output 0 is inf on probe 1"),
        ({"kind": "population", "layers": [{"weights": [[[1]], [[1e100]]]}] * 4}, "of member 1 is inf on probe 1"),
        (WIRED | {"outputs": [1], "connections": [[1]]}, "has no cycles"),
        (WIRED | {"outputs": [2]}, "the last is 1"),
        (WIRED | {"outputs": [1], "weights": [[]]}, "1 connections but 0 weights"),
        ({"kind": "phenotype", "values": [1, 2, 3]}, "for each of 2 probes"),
        ({"kind": "phenotype", "values": [[1, 2]]}, "for each of 2 probes"),
        ({"kind": ["torch"]}, "whose kind is mlp"),
        ("model.onnx", "whose kind is mlp"),
    ],
)
def test_refusals_name_the_network_and_the_cause(server, network, message):
    detail = problem(server.post("/v1/phenotypes", {"networks": [chain([[1]]), network], "inputs": [[0], [1]]}), 422)
    assert detail.startswith("networks.1")
    assert message in detail


def test_too_much_is_refused_before_it_is_run(server, client):
    probes = client.make_probes(kind="random", inputs=1, count=200_000).id
    wide = chain([[1]] * 200)
    assert "split the batch" in problem(server.post("/v1/phenotype-sets", {"networks": [wide], "probes": probes}), 422)
    deep = chain([[1]] * 300, [[1] * 300] * 300, [[1] * 300])
    assert "/v1/phenotype-sets" in problem(server.post("/v1/phenotypes", {"networks": [deep], "probes": probes}), 413)


def test_the_client_turns_a_large_batch_into_a_job(client, rng):
    probes = client.make_probes(kind="random", inputs=1, count=17_500)
    weights = [rng.normal(size=shape) for shape in [(1000, 1), (1000, 1000), (1, 1000)]]
    network = {"kind": "mlp", "layers": [{"weights": each, "bias": np.zeros(len(each))} for each in weights]}
    slope = np.linalg.multi_dot(weights[::-1])
    assert_allclose(client.phenotypes([network], probes), slope @ client.probe_rows(probes).T, rtol=1e-9)
    assert probes.id in [each.probes for each in client.phenotype_sets()]


def test_a_job_that_fails_says_why(client):
    with pytest.raises(Refusal, match=r"failed: networks\.0: output 0 is inf"):
        client.set_phenotypes(client.start_phenotype_set([chain(*[[[1e100]]] * 4)], [[1]]))


def test_both_databases_keep_probes_and_phenotypes(database_url):
    store = Context(Settings(database_url=database_url)).store
    with store.begin() as connection:
        (probes,) = {records.save_probes(connection, Probes(np.array([[1.0], [2]]))) for _ in range(2)}
        connection.execute(phenotype_sets.insert().values(id="a", created=0, probes=probes))
        connection.execute(phenotype_data.insert().values(id="a", data=json.dumps([chain([[3]])]).encode()))
    jobs.sample_set(Job(store, phenotype_sets, "a", 0))
    assert pack(records.phenotypes_of(store, find(store, phenotype_sets, "a"))) == pack([3, 6])
    store.dispose()


@pytest.mark.parametrize(("metric", "scipys"), [("euclidean", "euclidean"), ("manhattan", "cityblock")])
def test_distances_agree_with_scipy_even_between_near_twins(client, mlp, metric, scipys):
    probes, networks = client.make_probes(kind="sobol", inputs=3), [mlp(3, 2 + i % 4, 2) for i in range(20)]
    phenotypes = client.phenotypes(networks, probes)
    expected = cdist(phenotypes, phenotypes, scipys)
    assert_allclose(client.distances(networks, probes, metric=metric), expected, rtol=1e-10)
    stored = client.start_phenotype_set(networks, probes)
    assert_allclose(client.distances(networks[:3], to=stored, metric=metric), expected[:3], rtol=1e-10, atol=1e-13)
    assert_allclose(client.distances(stored, to=phenotypes[:3], metric=metric), expected[:, :3], rtol=1e-10)
    twins = phenotypes + 1e-9
    assert_allclose(client.distances(twins, to=stored, metric=metric), cdist(twins, phenotypes, scipys), rtol=1e-10)
    with pytest.raises(Refusal, match="on different probes"):
        client.distances(networks, client.make_probes(kind="sobol", inputs=3, seed=1), to=stored)
    with pytest.raises(Refusal, match=r"to\.networks\.0: this network takes 4"):
        client.distances(stored, to=[mlp(4, 2)])


@pytest.mark.parametrize("count", [4, 64])
def test_components_agree_with_scikit_learn(client, mlp, count):
    from sklearn.decomposition import PCA

    probes, networks = client.make_probes(kind="sobol", inputs=3, count=count), [mlp(3, 4, 2) for _ in range(30)]
    phenotypes, found = client.phenotypes(networks, probes), client.components(networks, probes)
    pca = PCA(0.9, svd_solver="full").fit(phenotypes)
    assert_allclose(found.shares, pca.explained_variance_ratio_)
    assert_allclose(found.axes, pca.components_, atol=1e-9)
    assert_allclose(found.scores, pca.transform(phenotypes), atol=1e-9)
    whole = client.components(phenotypes, variance=1)
    assert_allclose(whole.mean + np.dot(whole.scores, whole.axes), phenotypes, atol=1e-8)
    assert client.components(networks[:1] * 3, probes).shares == []


def test_one_model_serves_networks_of_different_shapes(server, client, mlp, rng):
    probes, states = client.make_probes(kind="sobol", inputs=2, count=16), rng.uniform(-1, 1, (200, 2))
    known, new = [mlp(2, 1 + i % 4, 1) for i in range(80)], [mlp(2, 6, 3, 1) for _ in range(30)]

    def loss(networks):
        return np.square(client.phenotypes(networks, states) - states[:, 0]).mean(axis=1)

    model = client.fit(networks=known, probes=probes, y=loss(known), kind="kpls")
    assert model.result.probes == probes.id
    predicted = client.predict(model.id, networks=new).mean
    assert client.predict(model.id, new).mean == predicted
    assert kendalltau(predicted, loss(new)).statistic > 0.8
    assert_allclose(client.predict(model.id, client.phenotypes(new, probes)).mean, predicted)
    assert_allclose(client.predict(model.id, phenotype_set=client.start_phenotype_set(new, probes)).mean, predicted)
    assert client.predict(model.id, [lambda x: x[:, 0]]).mean[0] < np.quantile(loss(known), 0.1)
    stored = client.start_phenotype_set(known, probes)
    assert client.fit(phenotype_set=stored, y=loss(known), kind="kpls").id == model.id
    grown = client.add_to_model(model.id, networks=new, y=loss(new)).result
    assert (grown.rows, grown.probes) == (110, probes.id)

    with pytest.raises(Refusal, match="32 values and the model's 16"):
        client.predict(model.id, networks=[mlp(2, 2)])
    with pytest.raises(Refusal, match=r"networks\.0: this network takes 3"):
        client.predict(model.id, networks=[mlp(3, 1)])
    with pytest.raises(Refusal, match="and the model on"):
        client.predict(model.id, phenotype_set=client.start_phenotype_set(new, states[:16]))
    with pytest.raises(Refusal, match="not fitted on phenotypes"):
        client.predict(client.fit(x=[[0], [1]], y=[0, 1]).id, networks=new)
    assert "whose kind" in problem(server.post(f"/v1/models/{model.id}/predict", {"networks": ["a.onnx"]}), 422)
