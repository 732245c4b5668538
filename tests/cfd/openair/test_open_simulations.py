import io
import json
import re

import numpy as np
import pytest
import shapely
from PIL import Image, ImageSequence

from illumap.cfd.openair import preset
from illumap.cfd.presets import Solver
from illumap.cfd.solver import cpu
from illumap.cfd.solver.walls import Walls
from illumap.client import Refusal
from illumap.contracts.simulations import CAVEAT, SimulationRequest
from support import CIRCLE, eventually, problem

SHORT = {"fidelity": "draft", "steps": 6000}


def box(x, y, width, depth):
    return {"outline": [[x, y], [x + width, y], [x + width, y + depth], [x, y + depth]]}


SQUARE = box(0, 0, 40, 40)
SITE = {
    "plot": box(-2, -2, 44, 44),
    "neighbours": [box(50, 0, 10, 35)],
    "baseline": box(10, 10, 20, 20),
    "zones": [
        {"name": "$passage$", **box(42, 10, 6, 8)},
        {"name": "door", **box(20.1, -1.4, 0.3, 0.3)},
        {"name": "built over", **box(15, 15, 5, 5)},
    ],
    "wind": [{"direction": 180, "weight": 2}, {"direction": 270}, {"direction": 180}, {"direction": 0, "weight": 0}],
}


@pytest.fixture(scope="module")
def on_site(server):
    return server.client.simulate(SQUARE, site=SITE, **SHORT)


def fields(server, simulation, **query):
    return np.load(io.BytesIO(server.get(f"/v1/simulations/{simulation.id}/fields.npz", params=query).content))


def test_by_default_a_square_runs_until_it_converges_and_is_near_the_wind_tunnels(client):
    simulation = client.simulate(SQUARE)
    result, (wind,) = simulation.result, simulation.result.directions
    assert (simulation.preset, result.fidelity, result.caveat) == ("open", "standard", CAVEAT)
    assert (result.width_m, result.cell_m, result.disc_m) == (40, 1, 10)
    assert result.converged
    assert 0 < result.speedup_se <= 0.01
    assert 1.2 < result.speedup < result.u_max
    assert result.drag == pytest.approx(2.1, rel=0.2)
    assert wind.strouhal == pytest.approx(0.13, rel=0.15)
    assert abs(result.lift) < 3 * result.lift_se
    assert (result.threshold, result.area_above) == (None, None)
    assert 0.2 < client.estimate_simulation(SQUARE).seconds / result.cpu_seconds < 5


def test_scale_place_and_compass_do_not_change_the_ratios(client):
    wedge = shapely.Polygon([(0, 0), (30, 5), (8, 21)])

    def run(polygon, **site):
        result = client.simulate({"outline": shapely.get_coordinates(polygon).tolist()}, site=site, **SHORT).result
        return result.speedup, result.gust, result.turbulence, result.drag, result.lift

    usual, turned = run(wedge), shapely.affinity.rotate(wedge, -50)
    assert run(shapely.affinity.affine_transform(wedge, [3, 0, 0, 3, 5e5, 6e6])) == pytest.approx(usual, rel=2e-3)
    assert run(turned, wind=[{"direction": 230}]) == pytest.approx(usual, rel=2e-3)
    assert run(turned, north=50) == pytest.approx(usual, rel=2e-3)
    assert run(turned)[3] != pytest.approx(usual[3], rel=0.05)


def test_a_wing_lifts_to_the_side_that_its_nose_points_to(client):
    plate = shapely.affinity.rotate(
        shapely.box(-1, -20, 1, 20), 15
    )  # the wind meets its southern end, which points east
    result = client.simulate({"outline": shapely.get_coordinates(plate).tolist()}, **SHORT).result
    assert result.lift < -0.4


def test_results_vary_more_smoothly_within_a_cell_than_with_a_staircase(monkeypatch):
    def ripples():
        """Around a straight line, as a circle grows by a cell."""
        radii, rows = np.linspace(15, 17, 9), []
        for radius in radii:
            shape = {"outline": shapely.get_coordinates(shapely.Point(0, 0).buffer(radius)).tolist()}
            site = {"plot": box(-20, -20, 40, 40)}
            request = SimulationRequest(shape=shape, site=site, width=40, fidelity="draft", steps=1500)
            result = preset.solve(preset.prepare(request, None), Solver("cpu", cpu, None), None, lambda _: None).result
            rows.append((result.speedup, result.turbulence, result.drag))
        return np.sqrt(np.polyfit(radii, rows, 1, full=True)[1] / len(radii)) / np.mean(rows, axis=0)

    smooth = ripples()
    monkeypatch.setattr(Walls, "weight", property(lambda walls: np.full(len(walls.cell), 1 / 3)))
    assert smooth[0] < 0.005  # the highest of the cells' values has a ripple of its own
    assert (smooth < ripples() / 2)[1:].all()


def test_directions_combine_by_their_weights(on_site):
    result = on_site.result
    assert [(wind.direction, wind.weight) for wind in result.directions] == [(180, 0.75), (270, 0.25)]
    south, west = result.directions
    assert result.speedup == pytest.approx(0.75 * south.speedup + 0.25 * west.speedup)
    assert result.speedup_se == pytest.approx(np.hypot(0.75 * south.speedup_se, 0.25 * west.speedup_se))
    assert (result.worst_speedup, result.worst_direction) == max((w.speedup, w.direction) for w in (south, west))
    assert on_site.steps == on_site.steps_done == south.steps + west.steps


def test_zones_have_their_own_results(on_site):
    south, west = (wind.zones for wind in on_site.result.directions)
    assert set(south) == set(on_site.result.zones) == {"$passage$", "door"}
    assert south["$passage$"].speedup > 2 * west["$passage$"].speedup
    assert 0 < south["door"].speedup < 0.5  # where the wind is stopped


def test_the_baseline_is_simulated_once_and_sets_the_threshold(client, on_site):
    baseline = client.simulation(on_site.result.baseline)
    assert client.start_simulation(SITE["baseline"], site=SITE, width=40, **SHORT) == baseline
    assert on_site.result.threshold == baseline.result.speedup == baseline.result.threshold
    assert max(baseline.result.directions, key=lambda wind: wind.speedup).area_above > 0
    assert on_site.result.area_above > baseline.result.area_above
    assert "difference.png" in set(on_site.files) - set(baseline.files)


def test_an_estimate_counts_the_baseline_until_it_is_stored(client, on_site):
    def share(shape, **settings):
        estimate = client.estimate_simulation(shape, site=SITE, **SHORT, **settings)
        return estimate.baseline_seconds / estimate.seconds

    assert share(box(0, 0, 40, 30)) == 0
    assert share(SQUARE, threshold=1.5) == pytest.approx(1, rel=0.1)  # it is run for difference.png too
    assert share(SITE["baseline"], threshold=1.5) == 0


def test_the_fields_lie_on_the_drawing_and_give_the_results(server, on_site):
    for wind, way in zip(on_site.result.directions, [(0, 1), (1, 0)], strict=True):
        arrays = fields(server, on_site, direction=wind.direction)
        x, y, solid = arrays["x"], arrays["y"], arrays["solid"]
        own = solid & (x < 45)
        assert (x[own].mean(), y[own].mean()) == pytest.approx((20, 20), abs=1)
        assert (arrays["ux"][0].mean(), arrays["uy"][0].mean()) == pytest.approx(way, abs=0.25)
        assert (arrays["speedup"].max(), arrays["gust"].max()) == pytest.approx((wind.speedup, wind.gust), rel=1e-5)
        above = (arrays["speedup"] > on_site.result.threshold).sum() * on_site.result.cell_m**2
        assert wind.area_above == pytest.approx(above, rel=0.02, abs=8)
        series = server.client.series(on_site.id, direction=wind.direction)
        assert np.mean(series.drag[-16:]) == pytest.approx(wind.drag)


def blocks(gap):
    return {"polygons": [box(0, 0, 20, 40), box(20 + gap, 0, 20, 40)]}


def alley(gap):
    return {"zones": [{"name": "alley", **box(20, 15, gap, 10)}, {"name": "door", **box(5, -2, 4, 2)}]}


@pytest.mark.parametrize(
    ("gap", "settings", "cells", "at_fine"),
    [(6, {"fidelity": "draft"}, 28, 0.94), (3, {"width": 40}, 40, 0.71)],  # the second has only three cells across
)
def test_a_passage_has_the_wind_of_a_fine_grid(client, gap, settings, cells, at_fine):
    result = client.simulate(blocks(gap), site=alley(gap), steps=400 * cells, **settings).result
    assert result.cell_m == 40 / cells
    assert result.zones["alley"].speedup == pytest.approx(at_fine, rel=0.15)


YARD = {"polygons": [{**SQUARE, "holes": [box(20, 15, 3, 10)["outline"]]}]}
WEST, EAST = blocks(3)["polygons"]


@pytest.mark.parametrize(
    ("shape", "settings", "cells", "remark"),
    [
        (blocks(3), {"site": alley(3)}, 56, "the cells are smaller than usual"),
        (blocks(3), {"site": alley(3), "fidelity": "fine"}, 80, None),
        (blocks(3), {}, 20, None),
        (YARD, {"site": alley(3)}, 20, "'alley' is closed in"),
        (blocks(1), {"site": alley(1)}, 20, "'alley' lies in a gap under 7 m"),
        # With a width, all shapes share a grid.
        (blocks(3), {"site": alley(3), "width": 40}, 20, "'alley' lies in a gap under 7 m"),
        (box(0, 0, 9, 9), {"site": {**alley(3), "baseline": WEST, "neighbours": [EAST]}, "width": 40}, 56, "smaller"),
        (box(0, 50, 9, 9), {"site": {**alley(3), "neighbours": [blocks(3)]}, "width": 40}, 56, "smaller"),
        (blocks(3), {"site": {**alley(3), "neighbours": [box(600, 600, 9, 9)]}}, 20, "'alley' lies in a gap"),
        (SQUARE, {"site": {"plot": box(10, 0, 40, 40)}}, 20, "25% of the shape lies off the plot"),
        (SQUARE, {"site": {"plot": box(10, 0, 40, 40), "baseline": SQUARE}}, 20, None),
        (SQUARE, {"site": {"neighbours": [box(20, 0, 40, 40)]}}, 20, "50% of the shape lies within the neighbours"),
    ],
)
def test_the_site_sets_the_cells_and_what_looks_wrong_is_named(client, shape, settings, cells, remark):
    estimate = client.estimate_simulation(shape, **{"fidelity": "draft"} | settings)
    assert estimate.cell_m == 40 / cells
    assert [remark in warning for warning in estimate.warnings] == [True] * bool(remark)


def test_a_result_keeps_its_warnings(client):
    result = client.simulate(SQUARE, site={"plot": box(50, 0, 9, 9)}, fidelity="draft", steps=100).result
    assert result.warnings == ["100% of the shape lies off the plot; check each file's units and origin."]


def test_a_courtyard_is_calm(server):
    shape = {"polygons": [{**SQUARE, "holes": [box(2, 2, 36, 36)["outline"]]}]}
    site = {"zones": [{"name": "court", **box(2, 2, 36, 36)}]}
    result, solid = (server.client.simulate(each, site=site, **SHORT).result for each in (shape, SQUARE))
    assert (result.zones["court"].speedup, result.speedup) == (0, solid.speedup)


def test_every_file_is_of_its_kind(server, on_site, tmp_path):
    for name in on_site.files:
        path = server.client.download_simulation(on_site.id, name, tmp_path / name)
        if name.endswith(".png"):
            assert len(np.unique(np.asarray(Image.open(path).convert("L")))) > 100
    frames = [np.asarray(frame.convert("L")) for frame in ImageSequence.Iterator(Image.open(tmp_path / "flow.gif"))]
    assert len({frame.tobytes() for frame in frames}) == len(frames) > 4
    nx, ny = np.load(tmp_path / "fields.npz")["x"].shape
    head = (tmp_path / "fields.vts").read_bytes().partition(b"<AppendedData")[0].decode()
    assert f'WholeExtent="0 {nx - 1} 0 {ny - 1} 0 0"' in head
    assert {"speedup", "gust", "velocity", "solid"} <= set(re.findall(r'Name="(\w+)"', head))
    assert "it has flow.png" in problem(server.get(f"/v1/simulations/{on_site.id}/other.png"), 404)
    with pytest.raises(Refusal, match=r"90 was not simulated; choose from 180\.0, 270\.0"):
        server.client.series(on_site.id, direction=90)


@pytest.mark.parametrize("shape", [{"genome": CIRCLE}, {"mask": ["0110", "1111"]}])
def test_the_shortest_run_of_any_form_has_every_file(server, shape):
    simulation = server.client.simulate(shape, fidelity="draft", steps=100)
    assert simulation.result.speedup_se is None
    assert not simulation.result.converged
    assert {server.get(f"/v1/simulations/{simulation.id}/{name}").status_code for name in simulation.files} == {200}


def test_an_uploaded_footprint_is_its_polygons(client, tmp_path):
    (path := tmp_path / "house.wkt").write_text("POLYGON ((0 0, 40 0, 40 40, 0 40, 0 0))")
    footprint = client.upload_footprint(path, units="m")
    assert client.simulate({"footprint": footprint.id}, **SHORT).id == client.start_simulation(SQUARE, **SHORT).id


def test_a_cancelled_run_of_several_directions_frees_its_cores(client):
    site = {"wind": [{"direction": direction} for direction in range(0, 360, 30)]}
    ids = [client.start_simulation(box(0, 0, 40, depth), site=site, fidelity="fine").id for depth in (20, 30)]
    eventually(lambda: all(client.simulation(id).steps_done for id in ids))
    for id in ids:
        client.cancel_simulation(id)
    assert client.simulation(client.start_simulation(box(0, 0, 9, 7), **SHORT).id, wait=20).state == "done"


@pytest.mark.parametrize("path", ["/v1/simulations", "/v1/simulations/estimate"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"shape": {"outline": []}}, "shape: the outline has 0 different points"),
        ({"shape": {"outline": [[0, 0], [1, 0], [2, 0]]}}, "has no area"),
        ({"shape": {"mask": [[0]]}}, "the mask is empty"),
        ({"site": {"neighbours": [box(4e4, 0, 9, 9)]}}, "too large for the domain"),
        ({"site": {"zones": [{"name": "far", **box(9e7, 9e7, 9, 9)}]}}, "same origin and units"),
        ({"width": 1e-4}, "too large for the domain"),
        ({"width": 1e5}, "smaller than a cell"),
        ({"disc": 0.1}, "disc: give 2 to 80 m"),
        ({"site": {"neighbours": [SQUARE]}}, "wholly within the neighbours"),
        ({"site": {"baseline": box(0, 0, 0.1, 0.1)}}, "site.baseline: the shape is smaller than a cell"),
        ({"site": {"wind": [{"direction": 0, "weight": 0}]}}, "weight 0"),
        ({"site": {"wind": [{"direction": 400}]}}, "site.wind.0.direction"),
        ({"site": {"zones": [{"name": "a", **SQUARE}] * 2}}, "'a' 2 times"),
        ({"engine": "lettuce"}, "thesis"),
        ({"preset": "thesis", "fidelity": "fine"}, "the thesis preset takes no fidelity"),
    ],
)
def test_bad_input_is_refused_with_its_cause(server, path, body, cause):
    assert cause in problem(server.post(path, data=json.dumps({"shape": SQUARE} | body)), 422)
