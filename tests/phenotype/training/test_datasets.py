import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from illumap import dcgp
from illumap.cli.tables import predict_table
from illumap.contracts.evolution import DatasetForm, Grid
from illumap.errors import Refusal
from illumap.phenotype.training import sgd
from illumap.phenotype.training.reading import read_dataset
from illumap.predictor.files import File


def messy(rows=120):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "Id": np.arange(rows) * 3 + 7,
            "name": [f"part {i}" for i in range(rows)],
            "time": 1.7e12 + rng.integers(0, 1000, rows),
            "prediction": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows).round(3)),
            "t0": rng.choice(["oak", "Oak", "ash", "élm", ""], rows),
            "same": 1.5,
            "remark": np.resize(["", "", "redo", "", "wet"], rows),
            "serial": np.arange(rows) + 0.5,
            "kind": ["rare", *rng.choice(["a", "b"], rows - 1)],
        }
    )
    return frame.assign(cost=1e6 + 100 * frame.serial)


def read(frame, csv={}, **form):  # noqa: B006
    return read_dataset(File("table.csv", frame.to_csv(index=False, **csv).encode()), DatasetForm(**form))


def test_a_messy_table_is_read_alike_however_it_is_saved():
    frame = messy()
    frame.loc[[5, 6], "kind"] = ""
    contents, rows = read(frame, target="kind", ignore="cost")
    columns = {column.name: column for column in contents.encoding.columns}
    assert (list(columns), list(contents.ignored)) == (
        ["time", "prediction", "t0", "serial"],
        ["remark", "Id", "name", "same"],
    )
    assert [set(spellings) for spellings in columns["t0"].choices] == [{"ash"}, {"oak", "Oak"}, {"élm"}]
    assert (contents.encoding.classes, contents.unlabelled, rows.shape) == (["a", "b", "rare"], 2, (118, 8))
    assert columns["prediction"].flagged

    frame.to_excel(book := io.BytesIO(), index=False)
    others = [
        read(frame, {"sep": ";", "decimal": ",", "na_rep": "?"}, target="kind", ignore="cost"),
        read_dataset(File("table.xlsx", book.getvalue()), DatasetForm(target="kind", ignore="cost")),
    ]
    for other, its_rows in others:
        assert other == contents
        assert (its_rows == rows).all()


@pytest.mark.parametrize(
    ("name", "first", "step", "is_id"),
    [("case", 1, 1, True), ("OrderID", 500, 7, True), ("Reynolds number", 500, 7, False), ("NO", 0.5, 1, False)],
)
def test_a_column_that_numbers_the_rows_is_left_out(name, first, step, is_id):
    frame = pd.DataFrame({name: first + step * np.arange(30), "x": np.arange(30) % 7, "y": [None, *range(29)]})
    assert (name in read(frame, target="y")[0].ignored) == is_id
    assert not read(frame, target="y", inputs=[name])[0].ignored


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5), st.integers(0, 9))
def test_every_row_is_in_one_part_and_every_class_in_training(sizes, seed):
    y = np.repeat(list("abcdef")[: len(sizes) + 1], [20, *sizes])
    contents, rows = read(pd.DataFrame({"x": np.arange(len(y)) + 0.5, "y": y}), target="y", seed=seed)
    column, split = contents.encoding.columns[0], contents.split
    places = np.rint(rows[:, 0] / column.factor + column.centre - 0.5).astype(int)
    assert sorted(places) == list(range(len(y)))
    assert (np.array(contents.encoding.classes)[rows[:, 1].astype(int)] == y[places]).all()
    assert set(y[places[: split.training]]) == set(y)
    assert column.centre == pytest.approx(places[: split.training].mean() + 0.5)  # the others have no say
    assert abs(split.test - len(y) / 5) <= len(sizes) + 1


@pytest.mark.parametrize(
    ("y", "task", "classes"),
    [
        (["1", "2.0", "2", "10"], None, ["1", "2", "10"]),
        (["1", "2", "3", "4"], "regress", None),
        (["0.5", "1", "2", "4"], None, None),
        (["1", "2", "3+", "2"], "classify", ["1", "2", "3+"]),
        (["+", "-", "?", "+"], None, ["+", "-"]),
        (["None", "Mild", "mild", "NA"], None, ["Mild", "None"]),
    ],
)
def test_the_target_tells_the_task(y, task, classes):
    frame = pd.DataFrame({"x": np.arange(40) / 3, "y": y * 10})
    assert read(frame, target="y", task=task)[0].encoding.classes == classes


@pytest.mark.parametrize(
    ("change", "form", "words"),
    [
        (lambda f: f, {"target": "knid"}, "no column for 'knid'"),
        (lambda f: f[:19], {}, "need 20"),
        (lambda f: f, {"target": "same"}, "nothing to learn"),
        (lambda f: f, {"target": "name"}, "120 different values"),
        (lambda f: f, {"task": "regress"}, "holds text"),
        (lambda f: f, {"ignore": "kind"}, "named twice"),
        (lambda f: f[["name", "kind"]], {}, "no column is left"),
        (lambda f: f.assign(serial=f.serial.replace(3.5, np.inf)), {}, "row 5, column 'serial' is inf"),
        (lambda f: f.assign(serial=f.serial.replace(3.5, "3.S")), {}, "line 5: 'serial' is '3.S'"),
        (lambda f: f.assign(serial=f.serial.astype(str) + " kg"), {}, "take out the unit"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(change, form, words):
    with pytest.raises(Refusal, match=words):
        read(change(messy()), **{"target": "kind", **form})


@pytest.mark.parametrize("target", ["kind", "cost"])
def test_onnx_on_raw_rows_equals_the_trainer_on_encoded_ones(target):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    from illumap.phenotype.training.export import as_onnx

    frame, rng = messy(), np.random.default_rng(1)
    contents, rows = read(frame, target=target, inputs=["serial", "time", "prediction", "t0"])
    encoding, rows = contents.encoding, rows[rows[:, 0].argsort()]
    raw = {column.name: frame[column.name].to_numpy() for column in encoding.columns}
    grid = Grid(inputs=encoding.inputs, outputs=encoding.outputs, rows=5, columns=4, levels_back=3, arity=4)
    networks = dcgp.mutate(grid, dcgp.random(grid, 12, rng), rng, rate=0.3)
    networks["biases"] = rng.normal(size=networks["biases"].shape)
    assert set(networks["functions"][dcgp.active(grid, networks)]) == set(range(6))
    for i, z in enumerate(sgd.outputs(grid, networks, rows[:, :-1]).astype(float)):
        onnx.checker.check_model(model := as_onnx(encoding, dcgp.describe(grid, networks[i:], softmax=False)), True)
        prediction, *shares = runtime.InferenceSession(model).run(None, raw)
        if encoding.classes:
            np.testing.assert_allclose(shares[0], np.exp(z) / np.exp(z).sum(axis=1, keepdims=True), atol=1e-5)
            assert (prediction == np.array(encoding.classes)[shares[0].argmax(axis=1)]).all()
        else:
            np.testing.assert_allclose((prediction - encoding.centre) / encoding.scale, z[:, 0], atol=1e-5)


@pytest.mark.parametrize("target", ["kind", "cost"])
def test_the_command_predicts_with_an_evolved_network(target, tmp_path):
    pytest.importorskip("onnxruntime")
    from illumap.phenotype.training.export import as_onnx

    contents, rows = read(frame := messy(), target=target, inputs=["serial", "prediction", "t0"])
    encoding = contents.encoding
    grid = Grid(inputs=encoding.inputs, outputs=encoding.outputs, rows=5, columns=2, levels_back=2, arity=8)
    network = dcgp.random(grid, 1, np.random.default_rng(0))
    (model := tmp_path / "a.onnx").write_bytes(as_onnx(encoding, dcgp.describe(grid, network, softmax=False)))
    frame.assign(t0=frame.t0.str.swapcase()).to_csv(path := tmp_path / "a.csv", sep=";", decimal=",", index=False)
    predict_table(model, path, sheet=None, out=tmp_path / "out.csv")
    written, z = pd.read_csv(tmp_path / "out.csv"), sgd.outputs(grid, network, rows[rows[:, 0].argsort(), :-1])[0]
    assert written.serial.equals(frame.serial)
    if encoding.classes:
        np.testing.assert_allclose(written.probability_b, np.exp(z[:, 1]) / np.exp(z).sum(axis=1), atol=1e-5)
    else:
        np.testing.assert_allclose((written.predicted_cost - encoding.centre) / encoding.scale, z[:, 0], atol=1e-5)
    model.write_bytes(model.read_bytes()[:-9])
    with pytest.raises(Refusal, match="not a network that illumap evolved"):
        predict_table(model, path, sheet=None, out=tmp_path / "out.csv")
