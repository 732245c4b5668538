import base64
import gzip
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from illumap.contracts.networks import Onnx
from illumap.errors import Refusal
from illumap.phenotype import extras
from illumap.phenotype.networks import onnx as running
from illumap.phenotype.networks.probes import Probes
from support import problem

onnx = pytest.importorskip("onnx")
helper, array = onnx.helper, onnx.numpy_helper.from_array
WEIGHTS = np.arange(12, dtype=np.float32).reshape(6, 2) / 10
PROBES = np.random.default_rng(0).normal(size=(5, 6))


def value(name, shape=None, kind=onnx.TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def model(shape=("n", 6), nodes=None, constants=None, outputs=None, **options):
    """With the newest versions that onnx knows. By default, probes @ WEIGHTS."""
    nodes = nodes or [helper.make_node("Reshape", ["x", "rows"], ["r"]), helper.make_node("MatMul", ["r", "w"], ["y"])]
    constants = [array(a, name) for name, a in (constants or {"w": WEIGHTS, "rows": np.array([-1, 6])}).items()]
    graph = helper.make_graph(nodes, "g", [value("x", shape)], outputs or [value("y")], constants)
    return helper.make_model(graph, **options)


def test_every_way_to_declare_the_input_takes_the_same_probes(client):
    shapes = [("n", 6), (1, 6), (2, 6), (6,), ("n", 2, 3), (1, 2, 3), (None, "k", 3), (None, None), None]
    assert_allclose(client.phenotypes(map(model, shapes), PROBES), [(PROBES @ WEIGHTS).ravel()] * 9, atol=1e-5)


def test_several_inputs_share_a_probe_and_one_output_is_chosen(client):
    nodes = [helper.make_node("Gemm", ["a", "w", "b"], ["y"]), helper.make_node("Neg", ["y"], ["z"])]
    inputs, outputs = [value("a", ("n", 5)), value("b", ("n", 1))], [value("y"), value("z")]
    both = helper.make_model(helper.make_graph(nodes, "g", inputs, outputs, [array(WEIGHTS[:5], "w")]))
    network = {"kind": "onnx", "data": both.SerializeToString(), "output": "z"}
    expected = -(PROBES[:, :5] @ WEIGHTS[:5] + PROBES[:, 5:])
    assert_allclose(client.phenotypes([network], PROBES)[0], expected.ravel(), atol=1e-5)
    with pytest.raises(Refusal, match="takes 6 numbers in 2 inputs, but a probe has 5"):
        client.phenotypes([network], PROBES[:, :5])


def test_named_inputs_take_the_columns_of_their_names_even_of_text(client):
    labels = {"keys_strings": ["oak", "ash"], "values_floats": [10.0, 20.0], "domain": "ai.onnx.ml"}
    nodes = [helper.make_node("Sub", ["a", "b"], ["d"]), helper.make_node("LabelEncoder", ["wood"], ["w"], **labels)]
    inputs = [value("a", ["n"]), value("b", ["n"]), value("wood", ["n"], onnx.TensorProto.STRING)]
    graph = helper.make_graph([*nodes, helper.make_node("Mul", ["d", "w"], ["y"])], "g", inputs, [value("y")])
    network = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 15), helper.make_opsetid("ai.onnx.ml", 2)]
    )
    table = pd.DataFrame({"wood": ["oak", "ash"], "B": [1, 2], "other": [0, 0], "a": [4, 7]})
    probes = client.make_probes(file=table)
    assert client.phenotypes([network], probes).tolist() == [[30, 100]]
    assert client.set_phenotypes(client.start_phenotype_set([network], probes)).tolist() == [[30, 100]]
    with pytest.raises(Refusal, match="by name, and the probes have no column 'b'"):
        client.phenotypes([network], client.make_probes(file=table, ignore="B"))
    with pytest.raises(Refusal, match=r"'wood' is a tensor\(string\), but the probes give it floats"):
        client.phenotypes([network], [[1, 2, 3]])
    with pytest.raises(Refusal, match="'wood' holds text, but no input has its name"):
        client.phenotypes([model(("n", 4))], probes)


def test_a_torch_export_agrees_with_torch_and_onnxruntime_and_its_weights_are_put_inside(server, client, tmp_path):
    torch, runtime = pytest.importorskip("torch"), pytest.importorskip("onnxruntime")
    nn, x = torch.nn, torch.tensor(PROBES, dtype=torch.float32)
    module = nn.Sequential(nn.Linear(6, 90), nn.LayerNorm(90), nn.GELU(), nn.Linear(90, 2)).eval()
    program = torch.onnx.export(module, (x,), path := tmp_path / "net.onnx", verbose=False)
    own = runtime.InferenceSession(path)
    phenotypes = client.phenotypes([path, program], PROBES)
    assert_allclose(phenotypes, [own.run(None, {own.get_inputs()[0].name: x.numpy()})[0].ravel()] * 2, atol=1e-6)
    assert_allclose(phenotypes[0], module(x).detach().ravel(), atol=1e-5)
    form = {"probes": client.make_probes(rows=PROBES).id}
    alone = server.post("/v1/phenotypes", files={"file": ("net.onnx", path.read_bytes())}, data=form)
    assert "external_data=False" in problem(alone, 422)


def refused():
    branch = helper.make_graph([helper.make_node("Neg", ["x"], ["z"])], "b", [], [value("z")])
    choosing = helper.make_node("If", ["c"], ["y"], then_branch=branch, else_branch=branch)
    function = helper.make_function("mine", "F", ["a"], ["b"], [helper.make_node("Neg", ["a"], ["b"])], [])
    outside = array(WEIGHTS)
    onnx.external_data_helper.set_external_data(outside, "weights.bin")
    both = [helper.make_node("Neg", ["x"], ["y"]), helper.make_node("Log", ["x"], ["z"])]
    return {
        r"control flow \(If\)": model(nodes=[choosing], constants={"c": np.array(True)}),
        "local functions": model(functions=[function]),
        "another file": model(nodes=[helper.make_node("Constant", [], ["y"], value=outside)]),
        "standard operators": model(nodes=[helper.make_node("Gelu", ["x"], ["y"], domain="com.microsoft")]),
        r"shape \['n', 4\], but a probe has 6": model(("n", 4)),
        r"shape \[2, 3\], but a probe has 6": model((2, 3)),
        r"give `output` .*\['y', 'z'\]": model(nodes=both, outputs=[value("y"), value("z")]),
        "is nan on probe": model(nodes=both, outputs=[value("z")]),
        "needs a row for each": model(nodes=[helper.make_node("ReduceSum", ["x"], ["y"])]),
        "can't run this": model(constants={"w": WEIGHTS[:5], "rows": np.array([-1, 6])}),
        "cut short": model().SerializeToString()[:60],
    }


@pytest.mark.parametrize(("message", "network"), refused().items(), ids=refused())
def test_refusals_name_the_network_and_the_cause(client, message, network):
    with pytest.raises(Refusal, match=f"networks.0: .*{message}"):
        client.phenotypes([network], PROBES)


def test_onnx_files_must_agree_with_the_others_in_their_outputs(client, mlp):
    assert client.phenotypes([model(), mlp(6, 2)], PROBES).shape == (2, 10)
    with pytest.raises(Refusal, match=r"networks\.1: this network has 3 outputs but network 0 has 2"):
        client.phenotypes([model(), mlp(6, 3)], PROBES)


def test_pickles_are_refused_with_the_export_to_use(server, client, tmp_path):
    torch = pytest.importorskip("torch")
    torch.save(torch.nn.Linear(6, 2), tmp_path / "saved.pt")
    torch.save({}, tmp_path / "legacy.pth", _use_new_zipfile_serialization=False)
    (tmp_path / "neat-checkpoint-4").write_bytes(gzip.compress(pickle.dumps({})))
    (tmp_path / "winner.json").write_bytes(pickle.dumps({}))
    form = {"probes": client.make_probes(rows=PROBES).id}
    for path in tmp_path.iterdir():
        with pytest.raises(Refusal, match=r"pickle.*torch\.onnx\.export.*export_network_json"):
            client.phenotypes([path], PROBES)
        reply = server.post("/v1/phenotypes", files={"file": (path.name, path.read_bytes())}, data=form)
        assert "export_network_json" in problem(reply, 422)


def test_a_network_that_takes_too_long_or_too_much_is_ended():
    def run(network, **limits):
        return running.run(Onnx(data=base64.b64encode(network.SerializeToString())), Probes(PROBES[:1]), **limits)

    nodes = [helper.make_node("ReduceSum", ["x"], ["s"]), helper.make_node("Expand", ["s", "size"], ["m0"])]
    nodes += [helper.make_node("MatMul", [f"m{i}", "m0"], [f"m{i + 1}"]) for i in range(500)]
    heavy = model(nodes=[*nodes, helper.make_node("ReduceSum", ["m500"], ["y"])], constants={"size": np.full(2, 4000)})
    with pytest.raises(Refusal, match=r"takes over 0\.2 s"):
        run(heavy, seconds=0.2)
    with pytest.raises(Refusal, match=r"takes over 0\.125 GiB"):
        run(heavy, memory=2**27)
    assert_allclose(run(model()), PROBES[:1] @ WEIGHTS, atol=1e-5)


def test_the_service_starts_without_the_extra_and_says_how_to_install_it(monkeypatch):
    modules = "illumap.phenotype.routes, illumap.phenotype.worker, illumap.phenotype.networks.running, illumap.client"
    code = f"import sys, {modules}; print(*{{'torch', 'onnx', 'onnxruntime', 'neat'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    with pytest.raises(Refusal, match=r'pip install "\.\[neural\]"'):
        running.run(Onnx(data=b""), Probes(PROBES))
