import io
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from illumap.client import Refusal, load_model
from support import BOWL, Server, bowl, eventually, problem


def noisy(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, (1, 1000), (rows, 2))
    return x, np.sin(6 * x[:, 0]) + x[:, 1] / 1000 + rng.normal(0, 0.1, rows)


def test_predictions_equal_scikit_learns_with_the_same_hyperparameters(client):
    (x, y), (query, _) = noisy(150, 0), noisy(40, 1)
    model = client.fit(x=x, y=y, kernel="matern52", mean=0.5)
    h = model.result.hyperparameters
    assert h.mean == pytest.approx(0.5)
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
        ({"x": [[1], [float("nan")]], "y": [1, 2]}, 422, "x: row 1, column 0 ('x0') is empty or NaN"),
        ({"x": [[1, 2], [3, None]], "y": [1, 2], "inputs": ["a", "b"]}, 422, "row 1, column 1 ('b') is empty"),
        ({"x": [[1], [2]], "y": [1, None]}, 422, "y: row 1, column 0 ('y') is empty"),
        ({"x": [[1], [float("inf")]], "y": [1, 2]}, 422, "row 1, column 0 ('x0') is inf"),
        ({"x": [[1], [10**400]], "y": [1, 2]}, 422, "row 1"),
        ({"x": [[1], ["two"]], "y": [1, 2]}, 422, "row 1: 'x0' is 'two'"),
        ({"x": [[1], [2]], "y": ["a", "b"]}, 422, "row 0: 'y' is 'a'"),
        ({"x": [[[1]], [[2]]], "y": [1, 2]}, 422, "row 0"),
        ({"x": [1, 2], "y": [1, 2]}, 422, "[[1], [2]]"),
        ({"x": "rows", "y": [1, 2]}, 422, "list of rows"),
        ({"x": [[1], [2]], "y": 3}, 422, "one value for each row"),
        ({"x": [[1], [2]], "y": [1, 0], "log": True}, 422, "row 1, column 0 ('y') is 0; with log"),
        ({"x": [[1], [2]], "y": [1, 2], "y_std": [1, -1]}, 422, "can't be negative"),
        ({"x": [[1], [2]], "y": [1, 2], "kind": "linear", "kernel": "matern32"}, 422, "kernel goes with"),
        ({"x": [[1], [2]], "y": [1, 2], "kind": "gp", "components": 2}, 422, "components goes with"),
        ({"x": [[1], [2]], "y": [1, 2], "kernal": "matern32"}, 422, "kernal: there is no such field"),
        ({"x": [], "y": []}, 422, "at least 1"),
        ({"x": [[1]] * 250_001, "y": [1] * 250_001}, 422, "at most 250,000 rows"),
        ({"x": [[1]] * 50_000, "y": [1] * 50_000, "approximate": False}, 422, "GiB of memory"),
        ({"x": [[1]]}, 422, "both x and y"),
        ({"study": "nothing"}, 404, "no study 'nothing'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(server, body, status, cause):
    assert cause in problem(server.post("/v1/models", data=json.dumps(body)), status)


def test_an_unknown_id_is_named(server):
    assert "no model 'nothing'" in problem(server.post("/v1/models/nothing/predict", {"x": [[1]]}), 404)


def test_a_model_is_judged_without_being_asked_and_has_a_picture(client):
    x, y = noisy(120, 3)
    model = client.fit(x=np.column_stack([x, noisy(120, 4)[0][:, 0]]), y=y, inputs=["a", "b", "idle"], target="lift")
    score = eventually(lambda: client.model(model.id).judgement.result).scores["lift"]
    assert score == client.judgement(model.id).scores["lift"]
    assert score.rmse == pytest.approx(0.1, rel=0.25)
    assert score.relevance["a"] > score.relevance["b"] > 0.01 > score.relevance["idle"]
    assert Image.open(io.BytesIO(client.judgement_picture(model.id))).format == "PNG"


def test_a_fit_does_not_wait_for_judging_and_a_bare_one_is_judged_only_when_asked(client):
    slow = client.fit(x=np.random.default_rng(0).random((200, 200)), y=np.arange(200), kind="kplsk")
    eventually(lambda: client.model(slow.id).judgement.state == "running")
    x, y = noisy(30, 5)
    bare = client.fit(x=x, y=y, bare=True, mixing=True)
    assert client.model(slow.id).judgement.state == "running"
    assert bare.judgement is None
    assert {slow.id, bare.id} & {model.id for model in client.models()} == {slow.id}
    client.delete_model(slow.id)
    assert client.judgement(bare.id).scores["y"].kendall_tau > 0.5
    with pytest.raises(Refusal, match="no model"):
        client.predict(slow.id, [[0]])


def test_every_form_of_the_same_rows_gives_the_same_predictions(client, tmp_path):
    (x, y), (query, _) = noisy(40, 6), noisy(1500, 7)
    x, y, query = x.round(6), y.round(6), query.round(6)  # a workbook keeps 16 digits
    table, asked = pd.DataFrame({"a": x[:, 0], "y": y, "b": x[:, 1]}), pd.DataFrame(query, columns=["a", "b"])
    for name, frame, arrays in [("rows", table, {"x": x, "y": y}), ("query", asked[["b", "a"]], {"x": query})]:
        frame.to_csv(tmp_path / f"{name}.csv", sep=";", decimal=",")
        frame.to_excel(tmp_path / f"{name}.xlsx", startrow=2, startcol=1)
        np.savez_compressed(tmp_path / f"{name}.npz", **arrays)
    expected = client.predict(client.fit(x=x.tolist(), y=y.tolist()).id, query.tolist())
    for suffix in ("csv", "xlsx", "npz"):
        model = client.fit(file=tmp_path / f"rows.{suffix}", target="y")
        assert client.predict(model.id, file=tmp_path / f"query.{suffix}") == expected
    model = client.fit(x=table[["a", "b"]], y=table.y)
    assert client.predict(model.id, asked[["b", "a"]]) == client.predict(model.id, query) == expected


def test_a_data_frame_is_read_as_its_file_would_be(client):
    x, y = noisy(30, 6)
    table = pd.DataFrame({"id": range(30), "name": [f"S{i}" for i in range(30)], "a": x[:, 0], "b": x[:, 1], "lift": y})
    whole, apart = (
        client.fit(table, target="lift").result,
        client.fit(x=table.drop(columns="lift"), y=table.lift).result,
    )
    assert whole == apart
    assert (whole.inputs, whole.targets, whole.ignored) == (["a", "b"], ["lift"], ["id", "name"])
    with pytest.warns(UserWarning, match="Left out 2 .* 2 in 'lift'"):
        client.fit(table.assign(lift=table.lift[2:]), target="lift")


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)  # the other tests use SQLite
def test_several_targets_and_categories_predict_the_same_online_offline_and_after_a_restart(database_url, tmp_path):
    rng = np.random.default_rng(0)
    x = [[rng.random(), ["oak", "steel", "None"][i % 3]] for i in range(45)]
    y = [[np.exp(3 * a) * {"oak": 1, "steel": 8, "None": 3}[material], 2 + a] for a, material in x]
    query = [[0.5, "steel"], [0.5, "Oak "], [3, "oak"]]
    with Server(tmp_path, "surrogate", database_url=database_url) as server:
        model = server.client.fit(x=x, y=y, log=True)
        before = server.client.predict(model.id, query)
    with Server(tmp_path, "surrogate", database_url=database_url) as server:
        assert server.client.predict(model.id, query) == before
        assert [each.id for each in server.client.models()] == [model.id]
        assert list(server.client.judgement(model.id).scores) == ["y0", "y1"]
        offline = load_model(server.client.download_model(model.id)).predict(query)
        with pytest.raises(Refusal, match=r"row 0, column 1 .* is 'tin', but the model knows only 'None', 'oak'"):
            server.client.predict(model.id, [[0.5, "tin"]])
    np.testing.assert_allclose(before.mean[:2], [[8 * np.exp(1.5), 2.5], [np.exp(1.5), 2.5]], rtol=1e-3)
    assert before.outside == [False, False, True]
    assert {name: array.tolist() for name, array in offline._asdict().items()} == before.model_dump()


def test_added_rows_are_used_at_once_with_the_same_hyperparameters(server, client):
    (x, y), (query, _) = noisy(130, 8), noisy(20, 9)
    model = client.fit(x=x[:100], y=y[:100], kind="gp")
    client.predict(model.id, query)
    added = server.post(f"/v1/models/{model.id}/samples", {"x": x[100:].tolist(), "y": y[100:].tolist()}).json()
    assert (added["state"], added["result"]["rows"], added["result"]["learned_rows"]) == ("done", 130, 100)
    anew = client.fit(x=x, y=y, hyperparameters=model.result.hyperparameters)
    assert client.predict(added["id"], query).mean == pytest.approx(client.predict(anew.id, query).mean, abs=1e-9)
    assert client.predict(added["id"], query).mean != pytest.approx(client.predict(model.id, query).mean, abs=1e-3)
    assert client.judgement(added["id"]).scores["y"].r2 > 0.9


@pytest.mark.parametrize(
    ("more", "learned"),
    [([[9, 0, "a"]], 6), ([[9, 1, "a"]], 7), ([[9, 0, "c"]], 7), ([[9 + i, 0, "a"] for i in range(6)], 12)],
    ids=["kept", "a constant varies", "a new choice", "doubled"],
)
def test_added_rows_that_the_hyperparameters_know_nothing_of_bring_a_new_fit(client, more, learned):
    model = client.fit(x=[[i, 0, "ab"[i % 2]] for i in range(6)], y=[0, 1, 4, 9, 16, 25])
    added = client.add_to_model(model.id, x=more, y=[row[0] ** 2 for row in more])
    assert added.result.learned_rows == learned
    assert client.predict(added.id, more[:1]).mean == pytest.approx([81], rel=0.05)


@pytest.mark.parametrize("kind", ["auto", "kpls", "kplsk"])
def test_added_rows_that_contradict_an_exact_model_bring_a_new_fit(client, kind):
    def truth(x):
        return np.sin(4 * x[:, 0]) + x[:, 1]

    rng = np.random.default_rng(0)
    x, query = rng.random((30, 2)), rng.random((100, 2))
    model = client.fit(x=x, y=truth(x), kind=kind)
    assert client.add_to_model(model.id, x=query[:5], y=truth(query[:5])).result.learned_rows == 30

    repeat = {"x": x[:1], "y": truth(x[:1]) + 0.5}
    predicted = client.predict(client.add_to_model(model.id, **repeat).id, query)
    assert np.mean((predicted.low <= truth(query)) & (truth(query) <= predicted.high)) >= 0.9
    assert client.add_to_model(model.id, **repeat, refit=False).result.learned_rows == 30
    assert client.add_to_model(model.id, x=[[50, 50], [50, 50]], y=[0, 0.5]).result.learned_rows == 32


def test_a_form_needs_its_file_and_its_target(server):
    assert "attach" in problem(server.post("/v1/models", files={"table": ("a.csv", b"a,b\n1,2\n")}), 422)
    assert "target: name" in problem(server.post("/v1/models", files={"file": ("a.csv", b"a,b\n1,2\n")}), 422)
    assert "form's `file`" in problem(server.post("/v1/models", data=b"a,b\n1,2\n"), 400)


def test_a_small_fit_is_done_at_once_and_a_larger_one_goes_to_a_worker(client):
    small, large = (client.start_fit(x=x, y=y) for x, y in (noisy(50, 10), noisy(300, 10)))
    assert (small.state, large.result) == ("done", None)
    assert client.model(large.id, wait=60).state == "done"


@pytest.mark.parametrize("indent", [None, 1])
def test_a_large_query_in_json_is_read_like_a_small_one(server, client, indent):
    (x, y), query = noisy(50, 10), noisy(70_000, 11)[0]
    path, rows = f"/v1/models/{(id := client.fit(x=x, y=y).id)}/predict", query.tolist()
    assert (
        server.post(path, data=json.dumps({"x": rows}, indent=indent)).json() == client.predict(id, query).model_dump()
    )
    for fault, cause in [([1, None], "row 60000, column 1"), ([1], "row 60000 has 1 values")]:
        rows[60_000] = fault
        assert cause in problem(server.post(path, data=json.dumps({"x": rows}, indent=indent)), 422)
