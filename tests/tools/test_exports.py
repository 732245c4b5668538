"""Design Explorer, pandas and pyribs."""

import csv
import io
import subprocess
import zipfile

import numpy as np
import pytest
from PIL import Image

import illumap.search.pyribs  # noqa: F401  # without torch, which takes seconds
from illumap.client import Refusal
from support import BOWL, ILLUMAP, bowl, environment

PARAMETERS = [*BOWL["parameters"], {"name": "a.b", "low": 1, "high": 30, "integer": True, "log": True}]
PARAMETERS.append({"name": "a_b", "choices": ["=1+1", "oak"]})
FEATURES = [{"name": "sum", "low": -1, "high": 1, "bins": 5}, {"name": "big", "low": 0, "high": 3000, "bins": 3}]


@pytest.fixture(scope="module")
def study(server):
    fields = {"parameters": PARAMETERS, "features": FEATURES, "strategy": "map-elites", "budget": 64}
    study = server.client.create_study(**BOWL | fields)
    trials = study.ask(64)
    values = [bowl(t.parameters) | {"big": 1000 * (t.parameters["a.b"] % 4), "cell": 7} for t in trials]
    study.tell([{"id": 0, "reason": "broke"}, *({"id": id, "values": values[id]} for id in range(1, 64))])
    return study


def unpacked(path):
    with zipfile.ZipFile(path) as folder:
        rows = list(csv.DictReader(io.StringIO(folder.read("data.csv").decode())))
        return rows, [np.array(Image.open(folder.open(row["img"])).convert("L")) for row in rows]


def test_design_explorer_gets_a_row_and_a_picture_for_each_design(study, server, tmp_path):
    rows, pictures = unpacked(study.download("explorer.zip", tmp_path / "elites.zip"))
    inputs, outputs = ["a", "b", "a_b", "a_b_"], ["cost", "sum", "big", "gap", "cell"]
    assert list(rows[0]) == [*(f"in:{name}" for name in inputs), *(f"out:{name}" for name in outputs), "img"]
    assert [float(row["out:cost"]) for row in rows] == [elite.values["cost"] for elite in study.archive().elites]
    assert {row["in:a_b_"] for row in rows} == {"'=1+1", "oak"}
    first_bars = [(picture[80] < 128).sum() for picture in pictures]
    assert np.corrcoef(first_bars, [float(row["in:a"]) for row in rows])[0, 1] > 0.999

    command = [*ILLUMAP, "export", tmp_path / "all.zip", "--all", "--study", study.id, "--data", server.data]
    subprocess.run(command, env=environment(), check=True, timeout=120)
    assert len(unpacked(tmp_path / "all.zip")[0]) == 63


def test_footprints_are_pictured_at_one_scale(client, tmp_path):
    study = client.create_study(problem="wind", evaluator={"kind": "external"}, budget=4)
    with pytest.raises(Refusal, match="no such design yet"):
        study.download("explorer.zip", tmp_path / "explorer.zip")
    study.evaluate(lambda _: {"speedup": 1.5, "turbulence": 1}, batch=4)
    rows, pictures = unpacked(study.download("explorer.zip", tmp_path / "explorer.zip", all=True))
    shares = [(picture < 128).sum() / (picture < 250).sum() for picture in pictures]
    assert shares == pytest.approx([float(row["in:area"]) / 1600 for row in rows], rel=0.03)


def test_frames_have_typed_columns(study, client):
    frame = study.samples_frame()
    assert list(frame) == ["a", "b", "a.b", "a_b", "cost", "sum", "big", "gap", "cell", "reason"]
    assert [str(frame[name].dtype) for name in ("a", "a.b", "a_b")] == ["float64", "int64", "category"]
    assert frame.reason[0] == "broke" and np.isnan(frame.cost[0])
    assert np.allclose(frame.cost[1:], (frame.a**2 + frame.b**2)[1:])
    elites = study.archive_frame(features="sum", bins=2)
    assert elites.index.tolist() == frame[1:].groupby(frame["sum"][1:] >= 0).cost.idxmin().tolist()
    assert (elites.cell.tolist(), elites.cell_.tolist()) == ([7, 7], [0, 1])
    empty = client.create_study(**BOWL)
    assert list(empty.archive_frame()) == ["a", "b", "cost", "sum", "cell"] and empty.ribs_archive().empty


@pytest.mark.parametrize("view", [{}, {"cells": 12}, {"features": "a.b,sum"}, {"features": "a.b,a", "cells": 9}])
def test_a_pyribs_archive_has_the_same_elites_in_the_same_cells(study, view):
    ours, theirs = study.archive(**view), study.ribs_archive(**view)
    data = theirs.data()
    assert dict(zip(data["index"], data["id"], strict=True)) == {elite.cell: elite.id for elite in ours.elites}
    assert np.allclose(-data["objective"], (data["solution"][:, :2] ** 2).sum(axis=1))
    assert (theirs.stats.coverage, theirs.stats.qd_score / 2) == pytest.approx((ours.coverage, ours.qd_score))
