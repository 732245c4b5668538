"""A study on the example site, over HTTP."""

import csv
import io
import json
import re

import ezdxf
import numpy as np
import pytest
import shapely
import sqlalchemy as sa
from PIL import Image
from pyproj import Geod

from illumap.client import Refusal
from illumap.contracts.simulations import CAVEAT
from illumap.settings import Settings
from illumap.store.database import connect
from illumap.store.tables import simulations, trials
from support import ROOT, eventually, problem

DRAWING = ROOT / "examples/corner/site.dxf"
SHORT = {"steps": 200, "width": 40}


def layers(path):
    """Each layer's area in the file's own units, with nested rings as holes."""
    found = {}
    for line in ezdxf.readfile(path).modelspace().query("LWPOLYLINE"):
        ring = shapely.Polygon(line.get_points("xy"))
        found[line.dxf.layer] = found.get(line.dxf.layer, shapely.Polygon()) ^ ring
    return found


@pytest.fixture(scope="module")
def study(server):
    """Its uploads are deleted as soon as it is defined."""
    client = server.client
    ids = {name: client.upload_footprint(DRAWING, select=name).id for name in layers(DRAWING)}
    site = {
        "plot": {"footprint": ids["PLOT"]},
        "neighbours": [{"footprint": ids["NEIGHBOURS"]}],
        "zones": [{"name": "terrace", "footprint": ids["TERRACE"]}],
        "wind": [{"direction": 210}],
    }
    study = client.create_study(
        problem="wind",
        simulation={"site": site, **SHORT},
        designs={"footprint": {"footprint": ids["EXISTING"]}, "area": {"low": 600, "high": 900}},
        objective={"name": "terrace.speedup", "goal": "min"},
        features=[{"name": "area", "bins": 4}, {"name": "speedup", "bins": 4}],
        strategy={"initial": 6, "batch": 6, "overlap": 0},
        budget=12,
    )
    for id in ids.values():
        client.delete_footprint(id)
    study.wait()
    return study


def test_elites_return_to_the_drawings_own_place_and_units_as_they_were_simulated(study, client, tmp_path):
    drawn, exported = layers(DRAWING), layers(study.download("designs.dxf", tmp_path / "out.dxf"))
    assert ezdxf.readfile(tmp_path / "out.dxf").units == ezdxf.units.MM
    assert (exported["plot"] ^ drawn["PLOT"]).area < 1
    assert (exported["baseline"] ^ drawn["EXISTING"]).area < 1

    elites = study.archive().elites
    assert {name for name in exported if name.startswith("design")} == {f"design-{elite.id}" for elite in elites}
    assert (len(elites) > 3, study.status().failed) == (True, 0)
    for elite in elites:
        shape = exported[f"design-{elite.id}"]
        assert drawn["PLOT"].covers(shape) and len(shape.interiors) == 1
        assert shape.area / 1e6 == pytest.approx(elite.values["area"])
        (text,) = ezdxf.readfile(tmp_path / "out.dxf").modelspace().query(f'TEXT[layer=="design-{elite.id}"]')
        assert f"terrace.speedup {elite.values['terrace.speedup']:.4g}, area" in text.dxf.text
        assert shape.length / 1e3 == pytest.approx(elite.values["perimeter"])

    metres = [np.array(ring.coords) / 1000 for ring in (shape.exterior, *shape.interiors)]
    settings = study.status().definition.simulation.model_dump()
    again = client.simulate({"polygons": [{"outline": metres[0], "holes": metres[1:]}]}, **settings).result
    assert again.zones["terrace"].speedup == pytest.approx(elite.values["terrace.speedup"], rel=1e-4)
    assert again.drag == pytest.approx(elite.values["drag"], rel=1e-4)


def test_the_threshold_is_what_the_baseline_reaches_and_it_is_simulated_once(study, client):
    baseline = study.status().definition.reference.baseline
    result = client.simulation(baseline.simulation).result
    assert study.archive().objective.threshold == result.zones["terrace"].speedup
    assert study.archive(objective="speedup", goal="min").objective.threshold == result.speedup
    for sample in study.samples():
        compared = client.simulation(sample.simulation).result
        assert (compared.baseline, compared.threshold) == (baseline.simulation, result.speedup)
        assert sample.values["terrace.area_above"] == compared.zones["terrace"].area_above


def test_the_users_threshold_comes_before_the_baselines(client):
    objective = {"name": "speedup", "goal": "min", "threshold": 1.25}
    study = client.create_study(problem="wind", simulation={"steps": 100}, objective=objective, budget=1)
    study.wait()
    assert study.archive().objective.threshold == 1.25
    assert client.simulation(next(study.samples()).simulation).result.threshold == 1.25


def test_a_design_that_covers_the_zone_it_is_judged_by_is_no_elite(client):
    door = {"name": "door", "outline": [[19, 19], [21, 19], [21, 21], [19, 21]]}
    site = {"plot": {"outline": [[0, 0], [40, 0], [40, 40], [0, 40]]}, "zones": [door]}
    study = client.create_study(
        problem="wind",
        simulation={"site": site, "steps": 100},
        designs={"cover_zones": True, "move": False},
        objective={"name": "door.gust", "goal": "min"},
        budget=1,
    )
    study.wait()
    assert ([sample.reason for sample in study.samples()], study.archive().elites) == (["door.gust is null"], [])


def test_a_design_that_encloses_the_zone_it_is_judged_by_is_no_elite(client):
    door = {"name": "door", "outline": [[18, 18], [22, 18], [22, 22], [18, 22]]}
    site = {"plot": {"outline": [[0, 0], [40, 0], [40, 40], [0, 40]]}, "zones": [door]}
    fields = {"problem": "wind", "simulation": {"site": site, "steps": 100}, "budget": 1}
    fields["designs"] = {"access": 0, "move": False, "area": {"low": 800, "high": 900}}
    judged, other = (client.create_study(**fields, objective=name) for name in ("door.speedup", "speedup"))
    judged.wait(), other.wait()
    assert "encloses the zone 'door'" in next(judged.samples()).reason
    assert [name for name in next(other.samples()).values if name.endswith("speedup")] == ["speedup", "worst_speedup"]


def test_predictions_are_on_the_map_but_in_no_drawing(study, server):
    path, made = f"/v1/studies/{study.id}", study.prediction_map(bins=8)
    assert Image.open(io.BytesIO(server.get(f"{path}/map.png?map={made.id}").content)).width > 2000
    assert ",predicted," in server.get(f"{path}/designs.csv?map={made.id}").text
    assert "no such field" in problem(server.get(f"{path}/designs.svg?map={made.id}"), 422)
    assert "no evaluated sample 99" in problem(server.get(f"{path}/designs.svg?samples=3,99"), 422)
    svg = server.get(f"{path}/designs.svg?samples=3,5&site=false").text
    assert re.findall(r'<path id="(.*?)"', svg) == ["design-3", "design-5"]
    assert CAVEAT in svg
    assert CAVEAT == study.status().caveat == study.archive().caveat == made.result.caveat


def test_an_exported_study_is_whole(study, client, tmp_path):
    copy = client.import_study(study.download("export", tmp_path / "study.gz"))
    assert copy.status().definition == study.status().definition
    drawings = (each.download("designs.geojson", tmp_path / each.id).read_text() for each in (study, copy))
    assert len(set(drawings)) == 1
    copy.set_budget(13)
    assert (copy.wait().evaluations, copy.status().failed) == (13, 0)


def test_elites_run_again_with_their_first_results_beside_the_new(study, client, server):
    first = {sample.id: sample for sample in study.samples()}
    finer = study.refine([7, 2], directions=2)
    finer.wait()
    rows = list(csv.DictReader(server.get(f"/v1/studies/{finer.id}/samples.csv").text.splitlines()))
    for id, sample, row in zip([7, 2], finer.samples(), rows, strict=True):
        result = client.simulation(sample.simulation).result
        assert (result.fidelity, sorted(d.direction for d in result.directions)) == ("standard", [30, 210])
        assert (sample.parameters, sample.values["earlier_id"]) == (first[id].parameters, id)
        assert float(row["earlier_terrace.speedup"]) == first[id].values["terrace.speedup"]
        assert float(row["terrace.speedup"]) == result.zones["terrace"].speedup != first[id].values["terrace.speedup"]
    repeated = server.get(f"/v1/studies/{finer.id}/stars").json()["repeated"]
    assert [design["values"]["earlier_id"] for design in repeated] == [7, 2]
    drawn = server.get(f"/v1/studies/{finer.id}/designs.geojson?site=false").json()["features"]
    assert [feature["properties"]["earlier_id"] for feature in drawn] == [7, 2]
    assert re.findall(r'<path id="(design.*?)"', server.get(f"/v1/studies/{finer.id}/designs.svg").text) == [
        "design-7",
        "design-2",
    ]
    with pytest.raises(Refusal, match="at draft in this wind already"):
        study.refine(fidelity="draft")


def test_by_default_the_best_of_each_band_runs_again_even_if_its_simulation_is_lost(study, server):
    elites = sorted(study.archive().elites, key=lambda elite: elite.values["area"])
    halves = elites[: len(elites) // 2], elites[len(elites) // 2 :]
    best = [min(half, key=lambda elite: elite.values["terrace.speedup"]) for half in halves]
    again = study.refine(count=2, fidelity="draft", wind=[{"direction": 77}])

    def lose_one():
        c = simulations.c
        with connect(Settings(data=server.data)).begin() as connection:
            out = sa.select(trials.c.simulation).where(trials.c.study_id == again.id, trials.c.id == 1)
            lost = simulations.update().where(c.id.in_(out), c.state.in_(["queued", "running"]))
            return connection.execute(lost.values(state="failed", reason="workers were lost")).rowcount

    eventually(lose_one, 30)
    again.wait()
    assert [(s.id, s.parameters) for s in again.samples()] == [(0, best[0].parameters), (2, best[1].parameters)]


def test_an_estimate_starts_nothing_and_grows_with_the_work(client, study):
    before = len(list(client.studies())), len(list(client.simulations()))
    base = client.estimate_study(problem="wind", cores=1)
    assert base.simulations == 192 + 1
    assert client.estimate_study(problem="wind", cores=4).seconds == pytest.approx(base.seconds / 4, rel=0.02)
    winds = {"site": {"wind": [{"direction": 0}, {"direction": 90}, {"direction": 180}]}}
    assert client.estimate_study(problem="wind", simulation=winds).each.seconds > 2.5 * base.each.seconds
    assert client.estimate_study(problem="wind", simulation={"fidelity": "fine"}, cores=1).seconds > 10 * base.seconds
    assert study.estimate().seconds == 0
    assert (len(list(client.studies())), len(list(client.simulations()))) == before


def test_a_site_in_degrees_comes_back_in_degrees(client, tmp_path):
    plot = shapely.box(9.19, 45.464, 9.1907, 45.4644)
    (file := tmp_path / "plot.geojson").write_text(shapely.to_geojson(plot))
    site = {"plot": {"footprint": client.upload_footprint(file).id}}
    designs = {"area": {"low": 1800}}
    study = client.create_study(problem="wind", simulation={"site": site, "steps": 100}, designs=designs, budget=2)
    study.wait()
    features = json.loads(study.download("designs.geojson", file, samples=[0, 1], site=False).read_text())["features"]
    for feature, sample in zip(features, study.samples(), strict=True):
        shape = shapely.geometry.shape(feature["geometry"])
        assert plot.covers(shape)
        assert Geod(ellps="WGS84").geometry_area_perimeter(shape)[0] == pytest.approx(sample.values["area"], rel=1e-5)


HUGE = {"plot": {"outline": [[0, 0], [9000, 0], [9000, 9000], [0, 9000]]}}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"simulation": {"site": {"plot": {"footprint": "gone"}}}}, 404, "simulation.site.plot: unknown id"),
        ({"simulation": {"site": HUGE, "width": 5}}, 422, "cells"),
        ({"simulation": {"preset": "thesis"}}, 422, "wind-thesis"),
        ({"simulation": {"site": HUGE}, "features": [{"name": "area_above"}]}, 422, "needs a threshold"),
        ({"features": [{"name": "door.speedup"}]}, 422, "no value 'door.speedup'"),
        ({"designs": {"frame": {"crs": "+init=file:1", "centre": [9, 45]}}}, 422, "designs.frame"),
        ({"designs": {"frame": {"crs": "EPSG:1", "centre": [9, 45]}}}, 422, "designs.frame"),
        ({"designs": {"frame": {"metres_per_unit": 0}}}, 422, "designs.frame"),
        ({"problem": "arm", "designs": {}}, 422, "only the problem wind takes this"),
    ],
)
def test_a_study_that_could_not_run_is_refused_at_once(server, body, status, cause):
    for path in ("/v1/studies", "/v1/studies/estimate"):
        assert cause in problem(server.post(path, {"problem": "wind", **body}), status)
