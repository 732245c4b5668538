"""Results ready to be drawn, and stars."""

import re

import numpy as np
import pytest
import shapely

from illumap.contracts.charts import MAX_STARS
from support import BOWL, bowl, eventually, problem

PLANE = {**BOWL, "features": [{"name": name, "low": -2, "high": 2, "bins": 8} for name in ("sum", "gap")]}
FAR = (5e5, 5.4e6)
PLOT = [(FAR[0] + x, FAR[1] + y) for x, y in [(0, 0), (60, 0), (60, 40), (0, 40)]]
OUTER, COURT = shapely.box(10, 5, 40, 35), shapely.box(20, 15, 30, 25)


def filled(client, definition, count=200, values=bowl):
    study, rng = client.create_study(**definition), np.random.default_rng(0)
    parameters = study.status().definition.parameters
    draw = {p.name: (np.geomspace if p.log else np.linspace)(p.low, p.high, count + 2)[1:-1] for p in parameters}
    designs = [dict(zip(draw, row, strict=True)) for row in zip(*map(rng.permutation, draw.values()), strict=True)]
    study.add_samples([{"parameters": design, "values": values(design)} for design in designs])
    return study


def read(server, study, path):
    response = server.get(f"/v1/studies/{study.id}/{path}")
    assert response.ok, response.text
    return response.json()


def shape_of(outline):
    shape = shapely.Polygon()
    for ring in re.findall("M(.*?)Z", outline["path"]):
        shape ^= shapely.Polygon(np.array(ring.split(), float).reshape(-1, 2))
    return shape


def assert_tiles_hold_their_designs(chart):
    for panel in chart["panels"]:
        axes = [chart["features"][i] for i in panel["features"]]
        for tile in panel["tiles"]:
            values, place = chart["designs"][tile["design"]]["values"], [0.5, 0.5]
            for i, axis in enumerate(axes):
                at, low, high = (np.log if axis["log"] else np.array)([values[axis["name"]], axis["low"], axis["high"]])
                place[i] = np.clip((at - low) / (high - low), 0, 1)
            assert shapely.Polygon(tile["ring"]).distance(shapely.Point(place)) < 1e-4


@pytest.fixture(scope="module")
def plane(server):
    return filled(server.client, PLANE)


@pytest.mark.parametrize("view", [{}, {"cells": 20}, {"features": "gap"}, {"bins": 300}])
def test_a_chart_has_each_elite_in_the_tile_where_its_values_lie(server, plane, view):
    chart = server.get(f"/v1/studies/{plane.id}/chart", params=view).json()
    elites = plane.archive(**{"bins": 100} if "bins" in view else view).elites
    assert [design["sample"] for design in chart["designs"]] == [elite.id for elite in elites]
    assert len(chart["panels"][0]["tiles"]) == chart["elites"] == len(elites)
    assert_tiles_hold_their_designs(chart)


def test_three_features_give_a_panel_for_each_pair_with_the_best_design_behind_each_tile(server, client):
    features = [*PLANE["features"], {"name": "a", "bins": 4}]
    study = filled(client, {**BOWL, "features": features})
    chart = read(server, study, "chart")
    assert [panel["features"] for panel in chart["panels"]] == [[0, 1], [0, 2], [1, 2]]
    assert_tiles_hold_their_designs(chart)
    shown = {chart["designs"][tile["design"]]["sample"] for tile in chart["panels"][0]["tiles"]}
    assert shown == {elite.id for elite in study.archive(features=["sum", "gap"]).elites}


def test_a_value_with_a_comma_in_its_name_can_be_an_axis(client):
    study = filled(client, BOWL, 8, lambda design: {**bowl(design), "mass, dry": design["a"]})
    assert [feature.name for feature in study.chart(features=["mass, dry", "b"]).features] == ["mass, dry", "b"]


def test_a_log_scaled_parameter_fills_every_cell_of_its_axis(server, client):
    parameters = [{"name": "a", "low": 1e-3, "high": 1e3, "log": True}, BOWL["parameters"][1]]
    study = filled(client, {**BOWL, "parameters": parameters, "features": [{"name": "a", "bins": 6}]})
    assert [elite.centre[0] for elite in study.archive().elites] == pytest.approx(10 ** np.arange(-2.5, 3))
    assert_tiles_hold_their_designs(read(server, study, "chart"))


def test_outlines_are_the_drawings_shapes_around_the_middle_of_the_plot(server, client):
    own = {"outline": np.add(OUTER.exterior.coords, FAR), "holes": [np.add(COURT.exterior.coords, FAR)]}
    definition = {
        "problem": "wind",
        "simulation": {"site": {"plot": {"outline": PLOT}, "north": 20}},
        "designs": {"footprint": {"polygons": [own]}},
        "evaluator": {"kind": "external"},
    }
    values = {"speedup": 1.3, "speedup_se": 0.01, "drag": 1}
    study = filled(client, definition, 12, lambda design: {**values, "turbulence": design["r0"]})
    plan, chart = read(server, study, "plan"), read(server, study, "chart")
    assert [place["outline"]["bounds"] for place in plan["places"]] == [[-30, -20, 30, 20], [-20, -15, 10, 15]]
    assert plan["north"] == 20
    assert shape_of(chart["baseline"]["outline"]).area == pytest.approx(800)
    drawn = {f["properties"]["sample"]: f for f in read(server, study, "designs.geojson?site=false")["features"]}
    assert len(drawn) == len(chart["designs"]) > 5
    for design in chart["designs"]:
        exact = shapely.geometry.shape(drawn[design["sample"]]["geometry"])
        exact = shapely.transform(exact, lambda points: points - FAR - (30, 20))
        assert (shape_of(design["outline"]) ^ exact).area < 0.005 * exact.area
        assert (design["errors"], "speedup_se" in design["values"]) == ({"speedup": 0.01}, False)
    quantities = {each["name"]: each for each in chart["quantities"]}
    assert quantities["area"]["label"] == "Floor area (m²)"
    assert [quantities[name]["parameter"] for name in ("area", "r0")] == [False, True]


def test_a_starred_prediction_stays_a_prediction_until_it_is_evaluated(server, client):
    study = filled(client, {**PLANE, "budget": 1}, 12)
    chart_path, stars = f"chart?map={study.prediction_map().id}", f"/v1/studies/{study.id}/stars"
    designs = read(server, study, chart_path)["designs"]
    evaluated, guess = designs[0], designs[-1]
    assert (guess["source"], guess["sample"], guess["errors"]["cost"] > 0) == ("predicted", None, True)
    for key in (guess["key"], evaluated["key"], guess["key"]):
        assert server.request("PUT", f"{stars}/{key}").status_code == 204
    assert {each["source"] for each in server.get(stars).json()["designs"]} == {"predicted", "evaluated"}

    study.add_designs([guess["parameters"]])
    assert server.request("DELETE", f"{stars}/{evaluated['key']}").status_code == 204
    (star,) = server.get(stars).json()["designs"]
    assert (star["source"], star["pending"]) == ("predicted", True)
    (trial,) = study.ask()
    study.tell([{"id": trial.id, "values": bowl(trial.parameters) | {"sum": -2, "gap": -2}}])
    (star,) = server.get(stars).json()["designs"]
    assert (star["key"], star["source"], star["sample"], star["values"]["sum"]) == (guess["key"], "evaluated", 12, -2)
    assert guess["key"] not in [design["key"] for design in read(server, study, chart_path)["designs"]]
    study.delete()
    problem(server.get(stars), 404)


@pytest.mark.parametrize("key", ["200", "007", "9" * 30, "-1", "baseline", "nomap-3", "%00", "x%00-1", "１"])
def test_a_key_that_names_no_design_is_refused(server, plane, key):
    for method, path in [("GET", "designs"), ("PUT", "stars"), ("DELETE", "stars")]:
        problem(server.request(method, f"/v1/studies/{plane.id}/{path}/{key}"), 404)


def test_stars_have_a_limit(server, client):
    study = filled(client, PLANE, MAX_STARS + 1)
    replies = [server.request("PUT", f"/v1/studies/{study.id}/stars/{i}") for i in range(MAX_STARS + 1)]
    assert "at most 256" in problem(replies[-1], 409)
    assert len(read(server, study, "stars")["designs"]) == MAX_STARS


def test_forecasts_and_failures(server, client):
    study = client.create_study(**BOWL, budget=20, strategy={"initial": 8})
    study.evaluate(lambda p: bowl(p) if p["a"] < 0.6 else 1 / 0, batch=4)
    samples = {sample.id: sample for sample in study.samples()}
    cost, _ = read(server, study, "forecasts")["forecasts"]
    assert min(cost["samples"]) >= 8
    assert cost["true"] == [samples[id].values["cost"] for id in cost["samples"]] != cost["predicted"]
    assert cost["rmse"] == pytest.approx(np.sqrt(np.mean(np.subtract(cost["true"], cost["predicted"]) ** 2)))

    first = read(server, study, "failures?limit=1")
    failures = first["designs"] + server.get(first["next"].replace("limit=1", "limit=99")).json()["designs"]
    assert [(each["sample"], each["reason"]) for each in failures] == [
        (s.id, s.reason) for s in samples.values() if s.reason
    ]
    assert "failed design" in problem(server.request("PUT", f"/v1/studies/{study.id}/stars/{failures[0]['key']}"), 409)


def test_the_time_left_follows_the_pace_and_is_unknown_without_one(server, client):
    study = client.create_study(**BOWL, budget=1000, strategy="map-elites")
    assert read(server, study, "summary")["seconds_left"] is None
    study.tell([{"id": trial.id, "values": bowl(trial.parameters)} for trial in study.ask(10)])
    first = read(server, study, "summary")
    assert (first["evaluations"], first["budget"], first["seconds_left"] > 0) == (10, 1000, True)
    eventually(lambda: read(server, study, "summary")["seconds_left"] > first["seconds_left"])  # as nothing comes
    study.pause()
    listed = {each["id"]: each for each in server.get("/v1/studies/summaries?limit=10000").json()["studies"]}
    assert (listed[study.id]["paused"], listed[study.id]["seconds_left"]) == (True, None)


def test_a_preview_shows_designs_within_the_limits_and_refuses_what_a_study_would(server):
    request = {"problem": "wind", "simulation": {"site": {"plot": {"outline": PLOT}}}, "budget": 10}
    preview = server.post("/v1/studies/preview", {**request, "designs": {"area": {"low": 300, "high": 400}}}).json()
    assert [295 < shape_of(outline).area < 405 for outline in preview["examples"]] == [True] * 8
    assert preview["estimate"]["simulations"] == 10
    assert "can be built on" in problem(
        server.post("/v1/studies/preview", {**request, "designs": {"area": {"low": 5e3}}}), 422
    )
    assert "problem wind" in problem(server.post("/v1/studies/preview", {"problem": "arm"}), 422)
