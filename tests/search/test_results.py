import csv
import io

import numpy as np
import pytest
from PIL import Image

from illumap.client import Refusal
from illumap.search.problems.polygons import measure
from support import BOWL, bowl


@pytest.fixture(scope="module")
def polygons(server):
    study = server.client.create_study(problem="polygons", budget=64)
    study.wait()
    return study


def rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def best_by_cell(samples, key, names, bins, ranges):
    best = {}
    for sample in sorted(samples, key=key):
        values = {**sample.parameters, **sample.values}
        place = [
            (values[name] - low) / (high - low) * n for name, n, (low, high) in zip(names, bins, ranges, strict=True)
        ]
        best[int(np.ravel_multi_index(np.floor(place).astype(int), bins, mode="clip"))] = sample
    return best


def test_the_archive_and_its_scores_follow_from_the_samples(polygons):
    samples, archive = list(polygons.samples()), polygons.archive()
    best = best_by_cell(samples, lambda s: s.values["symmetry"], ["area", "perimeter"], [16, 16], [(0.01, 0.6), (1, 4)])
    assert {elite.cell: elite.id for elite in archive.elites} == {cell: sample.id for cell, sample in best.items()}
    assert archive.coverage == len(best) / 256
    assert archive.qd_score == pytest.approx(sum(max(0, (s.values["symmetry"] - 0.8) / 0.2) for s in best.values()))
    points = polygons.progress()
    assert [point.evaluations for point in points] == [16, 32, 48, 64]
    assert (points[-1].qd_score, points[-1].coverage) == pytest.approx((archive.qd_score, archive.coverage))
    assert points[-1].best == pytest.approx(max(sample.values["symmetry"] for sample in samples))
    assert points[0].errors == {}
    assert 0 < points[-1].errors["area"] < 0.3


def test_the_samples_can_be_mapped_over_other_values(polygons):
    samples = list(polygons.samples())
    archive = polygons.archive(objective="perimeter", goal="min", features=["symmetry", "r0"], bins=[3, 5])
    ranges = [(feature.low, feature.high) for feature in archive.features]
    assert ranges[0] == (min(s.values["symmetry"] for s in samples), max(s.values["symmetry"] for s in samples))
    best = best_by_cell(samples, lambda s: -s.values["perimeter"], ["symmetry", "r0"], [3, 5], ranges)
    assert {elite.cell: elite.id for elite in archive.elites} == {cell: sample.id for cell, sample in best.items()}
    with pytest.raises(Refusal, match="no value 'height'"):
        polygons.archive(features="height")
    with pytest.raises(Refusal, match="max or min"):
        polygons.archive(objective="area")


def test_predictions_are_kept_apart_and_can_be_evaluated_for_real(client, polygons, tmp_path):
    study = client.import_study(polygons.download("export", tmp_path / "study"))
    made = study.prediction_map(bins=24)
    predictions, archive = made.result.predictions, study.archive(bins=24)
    assert (made.samples, made.result.cells) == (64, 576)
    assert len(predictions) > len(archive.elites)
    assert all(estimate.std > 0 for p in predictions for estimate in p.predicted.values())

    table = rows(study.download("designs.csv", tmp_path / "designs.csv", map=made.id))
    assert len({row["cell"] for row in table}) == len(table)
    assert list(table[0])[:7] == ["cell", "source", "id", "symmetry", "area", "perimeter", "predicted_symmetry"]
    assert float(table[0]["symmetry"]) == max(elite.values["symmetry"] for elite in archive.elites)
    assert sum(row["source"] == "evaluated" for row in table) == len(archive.elites)
    for row in table:
        assert (bool(row["symmetry"]), bool(row["predicted_symmetry"])) == (
            row["source"] == "evaluated",
            row["source"] == "predicted",
        )

    chosen = predictions[10:13]
    study.add_cells(made.id, [prediction.cell for prediction in chosen])
    assert study.wait().evaluations == 67
    for sample, prediction in zip(list(study.samples())[64:], chosen, strict=True):
        assert sample.parameters == prediction.parameters
        assert sample.values["area"] == measure(np.array([list(sample.parameters.values())]))["area"][0]
    with pytest.raises(Refusal, match="no map"):
        polygons.add_cells(made.id)


@pytest.mark.parametrize(("low", "crosses"), [(0, False), (-1, True)])
def test_a_prediction_keeps_to_the_samples_side_of_zero_and_away_from_failures(client, low, crosses):
    study = client.create_study(**BOWL | {"objective": BOWL["objective"] | {"low": low}})
    designs = [{"a": a, "b": b} for a in np.linspace(0, 1, 5) for b in np.linspace(-1, 1, 9)]
    # The cost falls on towards a = -1, where nothing was tried.
    results = [{"values": bowl(p) | {"cost": p["a"]}} if p["b"] < 0.4 else {"reason": "broke"} for p in designs]
    study.add_samples([{"parameters": p, **result} for p, result in zip(designs, results, strict=True)])
    predictions = study.prediction_map().result.predictions
    assert (min(p.predicted["cost"].mean for p in predictions) < 0) == crosses
    assert max(p.parameters["b"] for p in predictions) < 0.5


def test_more_like_these_steers_the_search(client, polygons, tmp_path):
    file = polygons.download("export", tmp_path / "study")
    favourite = polygons.archive().elites[5]
    distances = []
    for focus in ([], [favourite.id]):
        study = client.import_study(file)
        study.more_like(focus)
        study.set_budget(80)
        study.wait()
        later = np.array([list(sample.parameters.values()) for sample in study.samples()])[64:]
        distances.append(np.linalg.norm(later - list(favourite.parameters.values()), axis=1).mean())
    assert distances[1] < distances[0] / 2
    with pytest.raises(Refusal, match="no evaluated sample 999"):
        study.more_like([999])


def test_in_a_noisy_study_one_lucky_value_does_not_hold_a_cell(client):
    rng = np.random.default_rng(0)
    study = client.create_study(**BOWL, noisy=True, budget=1)
    designs = [{"a": a, "b": b} for a, b in rng.uniform(-1, 1, (150, 2))]
    samples = [{"parameters": p, "values": bowl(p) | {"cost": bowl(p)["cost"] + rng.normal(0, 0.2)}} for p in designs]
    lucky = {"parameters": {"a": 0.8, "b": -0.7}, "values": {"cost": -0.6, "sum": 0.1}}
    study.add_samples([*samples, lucky])
    (elite,) = (elite for elite in study.archive().elites if elite.cell == 4)
    assert bowl(elite.parameters)["cost"] < 0.2
    assert elite.estimates["cost"] == pytest.approx(bowl(elite.parameters)["cost"], abs=0.15)


@pytest.mark.parametrize(
    "view",
    [
        {},
        {"cells": 50},
        {"features": "area"},
        {"features": "area,perimeter,r0,r1"},
        {"cells": 30, "features": "r0,r1,r2"},
    ],
)
def test_every_kind_of_archive_is_drawn(polygons, tmp_path, view):
    pixels = np.asarray(Image.open(polygons.download("map.png", tmp_path / "map.png", **view)).convert("RGB"))
    coloured = np.ptp(pixels[:, : pixels.shape[1] * 3 // 4], axis=2) > 40  # left of the colour bar
    assert coloured.mean() > 0.03


def test_an_empty_study_has_empty_results(client, tmp_path):
    study = client.create_study(**BOWL | {"features": [{"name": "sum"}, {"name": "gap"}]})
    assert (study.archive().elites, study.progress(), list(study.samples())) == ([], [], [])
    for name in ("map.png", "progress.png"):
        assert Image.open(study.download(name, tmp_path / name)).format == "PNG"
    assert rows(study.download("designs.csv", tmp_path / "designs.csv")) == []
    with pytest.raises(Refusal, match="the study has 0"):
        study.prediction_map()


def test_users_text_stays_text_in_sheets_and_pictures(client, tmp_path):
    definition = {
        "name": r"$\broken{ <b>",
        "parameters": [{"name": "=1+1", "choices": ["@x", '-y,"z"']}, {"name": "id", "low": -1, "high": 0}],
        "objective": {"name": "$a_$", "goal": "max"},
        "features": [{"name": "+速さ"}],
        "strategy": "map-elites",
        "budget": 8,
    }
    study = client.create_study(**definition)
    study.evaluate(lambda p: {"$a_$": p["id"], "+速さ": -p["id"]}, batch=8)
    sheet = study.download("samples.csv", tmp_path / "samples.csv")
    table = rows(sheet)
    assert list(table[0]) == ["id_", "'=1+1", "id", "$a_$", "'+速さ", "reason"]
    assert {row["'=1+1"] for row in table} == {"'@x", '\'-y,"z"'}
    assert float(table[0]["id"]) < 0
    for name in ("map.png", "progress.png"):
        assert Image.open(study.download(name, tmp_path / name)).format == "PNG"
    read = client.create_study(**definition, start_from=sheet).samples()
    assert list(read) == [sample.model_copy(update={"given": True}) for sample in study.samples()]
