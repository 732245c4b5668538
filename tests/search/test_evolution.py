import gzip
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

from illumap import dcgp
from illumap.contracts.evolution import DatasetForm, Grid
from illumap.errors import Refusal
from illumap.phenotype.training.reading import read_dataset
from illumap.predictor.files import File
from support import ILLUMAP, Server, environment, eventually, problem

runtime = pytest.importorskip("onnxruntime")

SMALL = {"target": "side", "ignore": "height", "children": 24, "trained": 8, "epochs": 30}


def table(rows=400, seed=0):
    """No straight line parts its classes, or fits its heights."""
    rng = np.random.default_rng(seed)
    a, b, wood = *rng.uniform(-1, 1, (2, rows)), rng.choice(["oak", "ash"], rows)
    side = np.where((a * a + b * b < 0.6), "in", "out")
    return pd.DataFrame(
        {"a": a, "b": b, "wood": wood, "side": side, "height": 500 + 90 * abs(a) + 30 * (wood == "oak")}
    )


def evolved(client, **fields):
    study = client.evolve(table(), **SMALL | fields)
    study.wait()
    return study


def onnx_on(path, frame):
    session = runtime.InferenceSession(path)
    return session.run(None, {each.name: frame[each.name].to_numpy() for each in session.get_inputs()})


def held_back(frame, **form):
    """The test rows, found again by their first column."""
    contents, rows = read_dataset(File("t.csv", frame.to_csv(index=False).encode()), DatasetForm(**form))
    column = contents.encoding.columns[0]
    a = rows[-contents.split.test :, :1] / column.factor + column.centre
    return frame.iloc[abs(a - frame.a.to_numpy()).argmin(axis=1)]


def test_a_classifier_learns_and_its_onnx_file_earns_its_score(client, tmp_path):
    study = evolved(client, budget=80, children=64, epochs=100)
    score, test = study.score(), held_back(table(), target="side", ignore="height")
    labels, shares = onnx_on(study.download("network.onnx", tmp_path / "network.onnx"), test)
    assert score.network.log_loss == pytest.approx(log_loss(test.side, shares), rel=1e-4)
    assert score.network.accuracy == np.mean(labels == test.side) > 0.85
    assert score.baseline.log_loss == pytest.approx(np.log(2), abs=0.03)

    samples = list(study.samples())
    best = min(samples, key=lambda sample: sample.values["fitness"])
    assert (score.sample, len(study.network().functions)) == (best.id, best.values["nodes"])
    assert best.values["fitness"] < min(sample.values["fitness"] for sample in samples[:8])
    assert samples[-1].values["epochs_spent"] == 10 * 64 * 2 + sum(sample.values["epochs"] for sample in samples)
    assert all(
        elite.centre == pytest.approx([elite.values[n] for n in ("nodes", "depth")]) for elite in study.archive().elites
    )

    assert [axis.integer for axis in study.archive(features="depth,fitness").features] == [True, False]

    study.more_like([3])
    study.set_budget(88)
    study.wait()
    assert {sample.parameters["parent"] for sample in list(study.samples())[80:]} == {3}


def test_only_networks_within_the_constraints_breed_and_win(client):
    study = evolved(client, budget=24, constraints=[{"name": "depth", "high": 1}])
    samples = list(study.samples())
    assert max(sample.values["depth"] for sample in samples) > 1
    chosen = [study.score().sample, *(sample.parameters["parent"] for sample in samples[8:])]
    assert {samples[id].values["depth"] for id in chosen} == {1}


def test_test_rows_have_no_say(client):
    frame = table()
    spoilt = frame.copy()
    spoilt.loc[held_back(frame, target="height").index, ["b", "height"]] = 7.0
    studies = [client.evolve(each, target="height", budget=16, children=16) for each in (frame, spoilt)]
    first, second = ((study.wait(), list(study.samples()), study.score())[1:] for study in studies)
    assert first[0] == second[0]
    assert second[1].network.rmse > 10 * first[1].network.rmse


@pytest.mark.parametrize(("assist", "cut", "budget"), [("early-loss", 11, 24), ("kpls", 19, 32), ("none", 30, 50)])
def test_an_evolution_that_is_moved_and_extended_equals_one_that_ran_through(client, tmp_path, assist, cut, budget):
    whole, part = (evolved(client, assist=assist, budget=each, seed=budget) for each in (budget, cut))
    samples, dataset = list(whole.samples()), whole.status().definition.evolution.dataset
    assert ("fitness" in whole.progress()[-1].errors) == (assist == "kpls")
    network, exported = whole.network(), part.download("export", tmp_path / "study.gz")
    with pytest.raises(Refusal, match="delete that first"):
        client.delete_dataset(dataset)
    whole.delete()
    part.delete()
    client.delete_dataset(dataset)

    moved = client.evolution(client.import_study(exported).id)
    moved.set_budget(budget)
    moved.wait()
    assert list(moved.samples()) == samples
    assert moved.network() == network


def test_generations_that_are_stored_together_equal_those_stored_one_by_one(client):
    together, singly = (evolved(client, assist="kpls", budget=budget, epochs=3) for budget in (32, 8))
    for budget in (16, 24, 32):
        singly.set_budget(budget)
        singly.wait()
    assert list(together.samples()) == list(singly.samples())


def test_the_onnx_file_takes_a_choice_with_the_spaces_and_case_that_reading_ignores(client, tmp_path):
    clean = table()
    raw = clean.assign(wood=[f"{wood} " if i % 2 else f"  {wood}" for i, wood in enumerate(clean.wood)])
    study = client.evolve(raw, target="height", budget=8)
    study.wait()
    path = study.download("network.onnx", tmp_path / "network.onnx")
    expected, *same, unknown = (
        onnx_on(path, each)[0].tolist()
        for each in (clean, raw, clean.assign(wood=clean.wood.str.upper()), clean.assign(wood="elm"))
    )
    assert same == [expected, expected]
    assert unknown != expected


def test_a_damaged_export_is_refused(server, client):
    study = evolved(client, budget=8)
    header, part, first, *rest = map(
        json.loads, gzip.decompress(server.get(f"/v1/studies/{study.id}/export").content).splitlines()
    )
    wild = {"network": "/" * 64 + first["weights"]["network"][64:]}
    for lines, words in [
        ([header, {"data": "AAAA" + part["data"][4:]}, first], "data set is damaged"),
        ([header, part, first | {"weights": None}], "not a sample"),
        ([header, part, first | {"weights": wild}], "a gene"),
    ]:
        data = gzip.compress("\n".join(map(json.dumps, [*lines, *rest])).encode())
        assert words in problem(server.post("/v1/studies/import", data=data), 422)


def test_what_an_evolution_cannot_do_is_refused(server, client):
    study = evolved(client, budget=8)
    path, design = f"/v1/studies/{study.id}", {"generation": 0, "parent": 0}
    for action, body in [("maps", {}), ("trials", {"designs": [design]}), ("samples", {"study": study.id})]:
        assert "breeding" in problem(server.post(f"{path}/{action}", body), 409)
    assert "no evaluated sample 8" in problem(server.get(f"{path}/score?sample=8"), 422)

    evolution = {"dataset": study.status().definition.evolution.dataset}
    for fields, status, words in [
        ({}, 422, "/v1/datasets"),
        ({"evolution": {"dataset": "abc"}}, 404, "no dataset"),
        ({"evolution": evolution, "strategy": "sphen"}, 422, "strategy"),
        ({"evolution": evolution, "noisy": True}, 422, "noisy"),
        ({"evolution": evolution, "problem": "arm"}, 422, "only the problem evolve"),
        ({"evolution": evolution | {"rows": 1, "columns": 1}}, 422, "as many nodes"),
        ({"evolution": evolution | {"rows": 128, "columns": 32, "arity": 256}}, 422, "at most"),
    ]:
        assert words in problem(server.post("/v1/studies", {"problem": "evolve", **fields}), status)


def test_a_queued_training_equals_a_quick_one(client):
    dataset = client.upload_dataset(table(), target="side", ignore="height")
    grid = Grid(inputs=4, outputs=2, rows=8, columns=4, levels_back=2, arity=8)
    networks = dcgp.random(grid, 32, np.random.default_rng(0))
    quick, queued = (
        client.start_training(grid, networks, dataset=dataset.id, epochs=n, patience=2) for n in (500, 9999)
    )
    quick = quick.result or eventually(lambda: client.training(quick.id, wait=5).result)
    assert queued.result is None
    assert eventually(lambda: client.training(queued.id, wait=5).result) == quick
    with pytest.raises(Refusal, match="has 4 inputs"):
        client.start_training(grid.model_copy(update={"inputs": 5}), networks, dataset=dataset.id)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_killed_evolution_carries_on_as_if_nothing_had_happened(client, database_url, tmp_path):
    fields = SMALL | {"epochs": 10_000, "children": 16, "trained": 16, "arity": 24}  # so that trainings are queued
    with Server(tmp_path, "--workers", "1", database_url=database_url, heartbeat_timeout=4) as own:
        study = own.client.evolve(table(), **fields, budget=10**6)
        eventually(lambda: study.status().evaluations)
        for service in ("search", "phenotype"):
            own.workers(service)[0].kill()
        before = study.status().evaluations
        eventually(lambda: study.status().evaluations >= before + 32)
        dataset = study.pause().definition.evolution.dataset
        samples = list(study.samples())
        with pytest.raises(Refusal, match="delete that first"):
            own.client.delete_dataset(dataset)
    assert samples == list(evolved(client, **fields, budget=len(samples)).samples())


def test_the_command_writes_a_regressor(tmp_path):
    table().to_csv(tmp_path / "table.csv", index=False)
    command = [*ILLUMAP, "evolve", "table.csv", "--target", "height", "--budget", "40"]
    said = subprocess.run(
        command, cwd=tmp_path, env=environment(), check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    assert "Regressing 'height'" in said
    assert "On the 80 test rows: rmse" in said
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    fresh = table(seed=1)
    assert root_mean_squared_error(fresh.height, onnx_on(tmp_path / "network.onnx", fresh)[0]) < fresh.height.std() / 5


def test_without_the_extra_the_command_names_it_and_starts_nothing(tmp_path):
    code = "import sys; sys.modules['onnx'] = sys.modules['torch'] = None; from illumap.cli.main import main; main()"
    command = [sys.executable, "-c", code, "evolve", "table.csv", "--target", "height"]
    ended = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert "[neural]" in ended.stderr
    assert not list(tmp_path.iterdir())
