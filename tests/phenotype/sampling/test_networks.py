"""Each kind of network against the library that defines it."""

import json
import random
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from illumap import mlp as passes
from illumap.client.networks import described
from illumap.contracts import networks as contracts
from illumap.contracts.phenotypes import Sampling
from illumap.errors import Refusal
from illumap.phenotype.networks import graphs, running

neat = pytest.importorskip("neat")
pytestmark = pytest.mark.filterwarnings("ignore:datetime.datetime.utcnow")


def sample(networks, inputs):
    body = Sampling(networks=networks, inputs=inputs)
    return running.sample(body.networks, body.inputs)


def torch_functions():
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    own = {"isru": lambda z: z * torch.rsqrt(1 + z**2), "softmax": lambda z: z.softmax(-1)}
    own |= dict.fromkeys(["identity", "linear", "sum"], lambda z: z)
    own["softplus"] = lambda z: functional.softplus(z, threshold=50)
    return torch, {name: own.get(name) or getattr(functional, name) for name in passes.ACTIVATIONS}


def test_mlps_of_mixed_shapes_and_every_activation_agree_with_torch(mlp, rng):
    torch, functions = torch_functions()
    shapes = [(3, 2), (3, 4, 2), (3, 150, 5, 2), (3, 4, 2)]
    networks = [mlp(*shape, activation=name) for shape in shapes for name in get_args(contracts.Activation)]
    probes = rng.normal(size=(300, 3)) * np.geomspace(1e-3, 1e3, 300)[:, None]
    for network, phenotype in zip(networks, sample(networks, probes), strict=True):
        x = torch.tensor(probes)
        for layer in network["layers"]:
            weights, bias = (torch.tensor(layer[name], dtype=torch.double) for name in ("weights", "bias"))
            x = functions[layer["activation"]](torch.nn.functional.linear(x, weights, bias))
        assert_allclose(phenotype, x.ravel(), rtol=1e-9, atol=1e-11)


def test_a_population_gives_what_its_members_do_in_their_place(mlp, rng):
    members, others = [mlp(3, 40, 2) for _ in range(30)], [mlp(3, 2), mlp(3, 2)]
    stacks = [
        {name: [each["layers"][i][name] for each in members] for name in ("weights", "bias")} | {"activation": "tanh"}
        for i in range(2)
    ]
    probes = rng.normal(size=(70, 3))
    together = sample([others[0], {"kind": "population", "layers": stacks}, others[1]], probes)
    assert_allclose(together, [sample([each], probes)[0] for each in (others[0], *members, others[1])], atol=1e-13)


def test_the_client_packs_mlps_without_changing_them_or_hiding_a_fault(client, mlp, rng):
    probes, alike = rng.normal(size=(4, 3)), [mlp(3, 2) for _ in range(3)]
    unbiased = {"kind": "mlp", "layers": [alike[0]["layers"][0] | {"bias": None}]}
    for other in (mlp(3, 2), mlp(3, 2, activation="relu"), mlp(3, 2, 2), unbiased):
        networks = [other, *alike]
        assert_allclose(client.phenotypes(networks, probes), sample(networks, probes), atol=1e-14)
    alike[2]["layers"][0]["bias"][1] = float("nan")
    with pytest.raises(Refusal, match=r"networks\.2\.mlp\.layers\.0\.bias\.1"):
        client.phenotypes(alike, probes)


def test_mlps_of_several_shapes_travel_as_populations_and_keep_their_places(client, mlp, rng):
    probes, networks = rng.normal(size=(4, 3)), [mlp(3, h, 2, activation="relu") for h in rng.integers(1, 4, 30)]
    populations = described(networks, list)
    assert len(populations) == 3
    assert_allclose(client.phenotypes(networks, probes), sample(networks, probes), atol=1e-13)
    stored = client.start_phenotype_set(networks, probes)
    assert_allclose(client.set_phenotypes(stored), sample(networks, probes), atol=1e-13)
    for faulty in (populations[1:], [*populations, networks[0]]):
        with pytest.raises(Refusal, match="give places for all"):
            sample(faulty, probes)
    for layer in networks[17]["layers"]:
        layer["weights"] = np.full_like(layer["weights"], 1e100)
    with pytest.raises(Refusal, match=r"networks\.17: output 0 is"):
        client.phenotypes(networks, abs(probes))


def test_only_plain_torch_mlps_travel_as_populations(client):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    nn, x = torch.nn, torch.randn(5, 3)

    def made(middle=nn.Tanh, kind=nn.Sequential):
        return kind(nn.Linear(3, 4, bias=False), middle(), nn.Dropout(), nn.Linear(4, 2))

    def check(modules, kinds):
        assert {each["kind"] for each in described(modules, x.numpy)} == kinds
        found = client.phenotypes(modules, x)
        assert_allclose(found, [each.eval()(x).detach().ravel() for each in modules], atol=1e-6)

    check([made(middle) for middle in 8 * [nn.Tanh, nn.ReLU, nn.Sigmoid, nn.SiLU]], {"population"})
    hooked, patched, normed = made(), made(), made()
    hooked[1].register_forward_hook(lambda module, inputs, output: -output)
    patched[1].forward = torch.sin
    nn.utils.parametrizations.weight_norm(normed[0])
    doubling = type("Doubling", (nn.Sequential,), {"forward": lambda self, x: 2 * nn.Sequential.forward(self, x)})
    twice = nn.Sequential(nn.Linear(3, 2), nn.Tanh(), nn.ReLU())
    for other in (hooked, patched, normed, twice, made(nn.Softsign), made(kind=doubling)):
        check([other], {"phenotype"})


def test_a_population_of_float32_runs_as_torch_does(client):
    torch = pytest.importorskip("torch")
    modules, x = [torch.nn.Linear(3, 2) for _ in range(4)], torch.rand(5, 3)
    state = torch.func.stack_module_state(modules)[0]
    population = {"kind": "population", "layers": [{"weights": state["weight"], "bias": state["bias"]}]}
    assert_allclose(client.phenotypes([population], x), [each(x).detach().ravel() for each in modules], atol=1e-6)
    with pytest.raises(Refusal, match=r"weights: \[0\]\[0\]\[0\] is -?inf"):
        client.phenotypes([population | {"layers": [{"weights": state["weight"] / 0}]}], x)


@given(st.integers(0, 2**32), st.lists(st.integers(0, 12), min_size=1, max_size=6), st.sampled_from([1, 5, 70]))
def test_dcgpanns_agree_with_torch_node_by_node(seed, sizes, count):
    torch, functions = torch_functions()
    rng, networks, expected = np.random.default_rng(seed), [], []
    probes = rng.normal(size=(count, 3))
    for size in sizes:
        connections = [rng.integers(3 + node, size=rng.integers(4)).tolist() for node in range(size)]
        network = {"kind": "dcgpann", "inputs": 3, "connections": connections, "softmax": bool(rng.integers(2))}
        network["functions"] = rng.choice(get_args(contracts.Function), size).tolist()
        network["weights"] = [rng.normal(size=len(each)).tolist() for each in connections]
        network["biases"], network["outputs"] = rng.normal(size=size).tolist(), rng.integers(3 + size, size=2).tolist()
        values = list(torch.tensor(probes.T))
        for name, read, weights, bias in zip(
            *map(network.get, ("functions", "connections", "weights", "biases")), strict=True
        ):
            total = sum((w * values[k] for k, w in zip(read, weights, strict=True)), 0 * values[0] + bias)
            values.append(functions[name](total))
        outputs = torch.stack([values[k] for k in network["outputs"]], dim=1)
        networks.append(network)
        expected.append((outputs.softmax(1) if network["softmax"] else outputs).numpy().ravel())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graphs, "HELD", 600)  # so that networks and probes come in several batches
        assert_allclose(sample(networks, probes), expected, rtol=1e-10, atol=1e-12)


def evolved(*, recurrent):
    """Networks that neat-python has mutated, with all its functions."""
    genome = {"num_inputs": 3, "num_outputs": 2, "num_hidden": 2, "feed_forward": not recurrent}
    genome |= {"initial_connection": "partial_direct 0.7", "enabled_default": True, "enabled_mutate_rate": 0.05}
    genome |= {"conn_add_prob": 0.9, "conn_delete_prob": 0.1, "node_add_prob": 0.3, "node_delete_prob": 0.1}
    genome |= {"compatibility_disjoint_coefficient": 1, "compatibility_weight_coefficient": 1}
    functions = {
        "activation": neat.activations.ActivationFunctionSet().functions,
        "aggregation": neat.aggregations.AggregationFunctionSet().functions,
    }
    for name, options in functions.items():
        genome |= {f"{name}_default": "random", f"{name}_mutate_rate": 0.1, f"{name}_options": " ".join(options)}
    for name in ("bias", "response", "weight"):
        values = {"init_mean": 0, "init_stdev": 0.5, "max_value": 1, "min_value": -1, "mutate_power": 0.2}
        genome |= {f"{name}_{key}": value for key, value in (values | {"mutate_rate": 0.5, "replace_rate": 0}).items()}
    kind = neat.DefaultGenome.parse_config({name: str(value) for name, value in defaults(genome).items()})
    kind.innovation_tracker = neat.InnovationTracker()
    config = type("Config", (), {"genome_config": kind})
    random.seed(0)
    for key in range(120):
        (each := neat.DefaultGenome(key)).configure_new(kind)
        for _ in range(key % 20):
            each.mutate(kind)
        yield (neat.nn.RecurrentNetwork if recurrent else neat.nn.FeedForwardNetwork).create(each, config)


def defaults(genome):
    extra = {f"{name}_init_type": "gaussian" for name in ("bias", "response", "weight")}
    extra |= {"enabled_rate_to_true_add": 0, "enabled_rate_to_false_add": 0}
    return genome | extra | {"single_structural_mutation": False, "structural_mutation_surer": "default"}


@pytest.mark.parametrize("recurrent", [False, True])
def test_neat_exports_agree_with_neat_python(tmp_path, client, rng, recurrent):
    from neat.export import export_network_json

    probes, networks, expected = rng.uniform(-1, 1, (6, 3)), [], []
    for network in evolved(recurrent=recurrent):
        outputs = np.ravel([network.activate(probe.tolist()) for probe in probes])
        if abs(outputs).max() < 1e50:
            networks.append(network)
            expected.append(outputs)
    texts = list(map(export_network_json, networks))
    used = {
        node[part]["name"]
        for text in texts
        for node in json.loads(text)["nodes"]
        for part in ("activation", "aggregation")
    }
    assert used == {*get_args(contracts.NeatActivation), *get_args(contracts.Aggregation)}
    (tmp_path / "first.json").write_text(texts[0], encoding="utf-8-sig")
    forms = [tmp_path / "first.json", texts[1], json.loads(texts[2]), *networks[3:]]
    assert_allclose(client.phenotypes(forms, probes), expected, rtol=1e-7, atol=1e-12)
    assert_allclose(client.set_phenotypes(client.start_phenotype_set(forms, probes)), expected, rtol=1e-7, atol=1e-12)


def test_a_cycle_is_refused_unless_the_network_is_recurrent():
    nodes = [{"id": key, "activation": "identity", "aggregation": "sum", "bias": 0} for key in (0, 1)]
    links = [{"from": a, "to": b, "weight": 1} for a, b in [(-1, 1), (1, 0), (0, 1)]]
    network = {"topology": {"input_keys": [-1], "output_keys": [0]}, "nodes": nodes, "connections": links}
    with pytest.raises(Refusal, match=r"networks\.0: .* no cycle, but has 0 → 1 → 0"):
        sample([network | {"network_type": "feedforward"}], [[1]])
    assert sample([network | {"network_type": "recurrent"}], [[1]] * 5).tolist() == [[0, 1, 1, 2, 2]]
    with pytest.raises(Refusal, match="from -1 to 1 has an end that is not among the nodes"):
        sample([network | {"network_type": "feedforward", "nodes": nodes[:1]}], [[1]])


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_scikit_learns_perceptrons(client, rng):
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    x = rng.normal(size=(30, 4))
    regressor = MLPRegressor(hidden_layer_sizes=(200,), max_iter=3, random_state=0).fit(x, x[:, :3])
    classifier = MLPClassifier((5, 4), activation="logistic", max_iter=3, random_state=0).fit(x, np.arange(30) % 3)
    expected = [regressor.predict(x).ravel(), classifier.predict_proba(x).ravel()]
    assert_allclose(client.phenotypes([regressor, classifier], x), expected, atol=1e-12)


def test_a_module_that_keeps_its_mode_elsewhere_is_sampled_without_its_dropout(client, rng):
    torch = pytest.importorskip("torch")

    class Wrapped(torch.nn.Dropout):
        training = property(lambda self: self.mode, lambda self, mode: vars(self).update(mode=mode))

    module, x = Wrapped(), rng.normal(size=(50, 2))
    assert_allclose(client.phenotypes([module], x), [x.ravel()], atol=1e-6)
    assert module.training


def test_any_torch_module_is_sampled_as_it_predicts_and_left_as_it_was(client, rng):
    torch = pytest.importorskip("torch")

    class Branching(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.norm, self.drop = torch.nn.GRUCell(3, 2), torch.nn.BatchNorm1d(2), torch.nn.Dropout()

        def forward(self, x):
            return self.drop(self.norm(self.cell(x if x.sum() > 0 else -x)))

    module, probes = Branching(), client.make_probes(kind="sobol", inputs=3, count=9)
    x = torch.tensor(client.probe_rows(probes), dtype=torch.float32)
    phenotypes = client.phenotypes([module, lambda rows: rows[:, :2]], probes)
    assert module.drop.training
    assert_allclose(phenotypes, [module.eval()(x).detach().ravel(), x[:, :2].ravel()], atol=1e-6)
    with pytest.raises(Refusal, match=r"networks.0: the module fails on probes of the shape \(9, 3\)"):
        client.phenotypes([torch.nn.GRUCell(4, 2)], probes)
    with pytest.raises(Refusal, match="give a list"):
        client.phenotypes(torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Tanh()), probes)
    with pytest.raises(Refusal, match="gives a tuple; wrap it"):
        client.phenotypes([torch.nn.GRU(3, 2)], probes)
