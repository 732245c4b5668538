"""Exchanges as Hops makes them, with rhino3dm's curves."""

import base64
import io
import json
import math

import ezdxf
import numpy as np
import pytest
import rhino3dm as rhino
import shapely
from hypothesis import given
from hypothesis import strategies as st

from illumap.errors import Refusal
from illumap.studio.hops import outlines, reader
from illumap.studio.hops.protocol import Call, Solve
from support import BOWL, bowl

UNITS = {"Meters": 1, "Millimeters": 1000, "Feet": 1 / 0.3048}
SHORT = ["steps = 100"]
READERS = {
    "System.Double": float,
    "System.Int32": int,
    "System.Boolean": lambda data: {"true": True, "false": False}[data],
    "System.String": str,
    "Rhino.Geometry.PolylineCurve": lambda data: rhino.CommonObject.Decode(json.loads(data)),
}


class Solved(dict):
    """Each output's branches by their paths."""

    def flat(self, name):
        return [item for branch in self[name].values() for item in branch]


@pytest.fixture
def solve(server):
    def solve(name, units="Meters", fails=None, **inputs):
        """An input is an item, a list, or a dict of branches. Those left out are sent with their defaults."""
        described = server.get(f"/hops/{name}").json()
        assert set(inputs) <= {port["Name"] for port in described["Inputs"]}
        values = []
        for port in described["Inputs"]:
            given = inputs[port["Name"]] if port["Name"] in inputs else port["Default"]
            tree = given if isinstance(given, dict) else {"0": given if isinstance(given, list) else [given]}
            assert len(tree) <= 1 or port["AtMost"] == -1
            branches = {path: [{"type": "", "data": encoded(item)} for item in items] for path, items in tree.items()}
            values.append({"ParamName": port["Name"], "InnerTree": branches})
        body = {"pointer": f"hops/{name}", "algo": None, "cachesolve": True, "values": values}
        response = server.post("/solve", body | ({"modelunits": units} if units else {}))
        reply = response.json()
        assert [value["ParamName"] for value in reply["values"]] == [port["Name"] for port in described["Outputs"]]
        assert fails in " ".join(reply["errors"]) if fails else reply["errors"] == []
        solved = Solved({value["ParamName"]: decoded(value["InnerTree"]) for value in reply["values"]})
        solved.warnings, solved.is_cached = " ".join(reply["warnings"]), response.status_code == 200
        return solved

    return solve


def encoded(item):
    if isinstance(item, float) and math.isnan(item):
        return '"NaN"'
    return json.dumps(item.Encode() if hasattr(item, "Encode") else item)


def decoded(tree):
    return {path: [READERS[i["type"]](i["data"].strip('"')) for i in items] for path, items in tree.items()}


def polyline(points, scale=1, z=0):
    return rhino.PolylineCurve([rhino.Point3d(x * scale, y * scale, z) for x, y in points])


def box(left, bottom, right, top, scale=1):
    return polyline(shapely.box(left, bottom, right, top).exterior.coords, scale)


def circle(x, y, radius):
    return rhino.ArcCurve(rhino.Circle(rhino.Point3d(x, y, 0), radius))


def half_disc(radius):
    left, top, right = (rhino.Point3d(x * radius, y * radius, 0) for x, y in [(-1, 0), (0, 1), (1, 0)])
    return [rhino.LineCurve(left, right), rhino.ArcCurve(rhino.Arc(right, top, left))]


def joined(segments):
    curve = rhino.PolyCurve()
    for segment in segments:
        curve.AppendSegment(segment)
    return curve


def shape_of(curves, scale=1):
    rings = [shapely.Polygon([(p.X / scale, p.Y / scale) for p in curve.ToPolyline()]) for curve in curves]
    assert all(curve.IsClosed and curve.IsValid for curve in curves)
    return shapely.build_area(shapely.union_all(shapely.boundary(rings)))


def test_every_component_is_described_in_hops_terms(server):
    paths = server.get("/hops").json()
    assert len(paths) == 8
    for path in paths:
        described = server.get(path).json()
        for ports in (described["Inputs"], described["Outputs"]):
            assert len({port["Name"] for port in ports}) == len(ports) > 0
            assert {port["ParamType"] for port in ports} <= {"Number", "Integer", "Boolean", "Text", "Curve"}
        assert not any("Default" in port for port in described["Inputs"] if port["ParamType"] == "Curve")
    assert server.get("/hops/none").status_code == 404
    assert "choose from" in server.post("/solve", {"pointer": "hops/none"}).json()["errors"][0]
    assert "not a request" in server.post("/solve", data="{").json()["errors"][0]


@pytest.mark.parametrize("units", [*UNITS, None])
def test_curves_enclose_their_true_area(solve, units):
    k = UNITS[units or "Millimeters"]
    ellipse = rhino.Circle(k).ToNurbsCurve()
    ellipse.Transform(rhino.Transform.Scale(rhino.Plane.WorldXY, 30, 10, 1))
    gappy = [polyline([(0, 0), (9 * k, 0), (9 * k, 9 * k)]), polyline([(0.0005, 0), (0, 9 * k), (9 * k, 9 * k)])]
    cases = [
        ([box(0, 0, 40, 20, k)], 800),
        ([circle(5 * k, 0, 10 * k)], 100 * math.pi),
        ([ellipse], 300 * math.pi),
        ([joined(half_disc(10 * k))], 50 * math.pi),
        (half_disc(10 * k), 50 * math.pi),
        (gappy, 81),
        ([circle(20 * k, 20 * k, 5 * k), box(0, 0, 40, 40, k), box(0, 0, 40, 40, k)], 1600 - 25 * math.pi),
        ([box(0, 0, 40, 40, k), box(10, 10, 30, 30, k), box(15, 15, 25, 25, k)], 1300),
        ([box(0, 0, 20, 20, k), box(10, 0, 30, 10, k), box(0, 0, 5, 5, k)], 500),
    ]
    areas = [solve("site", units, Curves=curves).flat("Area")[0] for curves, _ in cases]
    assert areas == pytest.approx([area for _, area in cases], rel=1e-3)


@given(st.integers(3, 40), st.floats(1, 500), st.floats(-5e6, 5e6), st.randoms())
def test_a_polygons_sides_join_in_any_order_and_direction(corners, radius, east, random):
    angles = np.linspace(0, 2 * np.pi, corners + 1)
    points = np.column_stack([east + radius * np.cos(angles), radius * np.sin(angles)]).tolist()
    sides = [polyline(points[i : i + 2][:: random.choice([1, -1])], 1000).Encode() for i in range(corners)]
    random.shuffle(sides)
    [shape] = outlines.read({"Curves": sides}, metres=0.001, tolerance=1e-5)
    assert shape.area == pytest.approx(corners / 2 * radius**2 * math.sin(2 * math.pi / corners), rel=1e-5)


def test_bad_curves_are_refused_with_the_cause(solve):
    solve("site", Curves=polyline([(0, 0), (9, 0), (9, 9), (0, 1)]), fails="open between (0, 0) and (0, 1)")
    upright = rhino.PolylineCurve([rhino.Point3d(x, 0, z) for x, z in [(0, 0), (5, 0), (5, 5), (0, 0)]])
    solve("site", Curves=upright, fails="no area when seen from the top")
    solve("site", Curves=rhino.Point(rhino.Point3d(0, 0, 0)), fails="is no curve")
    solve("site", Curves=["text"], fails="is no curve")
    solve("site", Curves=[], fails="Curves: nothing is connected")
    solve("site", "None", Curves=box(0, 0, 1, 1), fails="the model's units are None")
    solve("simulate", Footprint=box(0, 0, 1, 1), Site="north = 3", fails="Site: connect")
    for text in ("steps 100", "steps = " + "9" * 5000, "a = " + "[" * 5000):
        solve("simulate", Footprint=box(0, 0, 1, 1), Settings=text, fails="not valid TOML")
    solve("simulate", Footprint={"{a}": [box(0, 0, 1, 1)]}, fails="not the path")


def test_metres_drawn_in_a_model_of_millimetres_are_pointed_out(solve):
    assert "only 0.04 m across" in solve("site", "Millimeters", Curves=box(0, 0, 40, 30)).warnings
    assert not solve("site", "Meters", Curves=box(0, 0, 40, 30)).warnings


def test_a_curve_that_hangs_rhino3dm_is_given_up(monkeypatch):
    curve = box(0, 0, 1, 1).Encode()
    data = base64.b64decode(curve["data"])
    damaged = curve | {"data": base64.b64encode(data[:20] + data[24:]).decode()}
    monkeypatch.setattr(reader, "MAX_HOPS_READ_SECONDS", 2)
    with pytest.raises(Refusal, match="damaged"):
        reader.shapes_in(Call(Solve(pointer="")), {"Curves": [damaged]})


def test_simulating_gives_the_apis_result_in_any_units(solve, client):
    def ring(*ends):
        return shapely.box(*ends).exterior.coords[:-1]

    site = {
        "neighbours": [{"outline": ring(30, 0, 40, 10)}],
        "zones": [{"name": "a: b", "outline": ring(21, 0, 29, 9)}],
    }
    shape = {"polygons": [{"outline": ring(0, 0, 20, 20), "holes": [ring(5, 5, 15, 15)]}]}
    wind = {"wind": [{"direction": 250}], "north": 10}
    expected = client.simulate(shape, site=site | wind, fidelity="draft", steps=100).result
    for units in ("Meters", "Millimeters"):
        k = UNITS[units]
        parts = solve("site", units, Curves=box(30, 0, 40, 10, k)).flat("Site")
        parts += solve("site", units, Curves=box(21, 0, 29, 9, k), Role="Zone", Name="a: b").flat("Site")
        tree = {"{0;3}": [box(0, 0, 20, 20, k), box(5, 5, 15, 15, k)], "{1;0}": [circle(0, 0, 10 * k)]}
        inputs = {"Footprint": tree, "Site": parts, "Wind": -110, "North": 10, "Settings": SHORT}
        while not (solved := solve("simulate", units, **inputs)).is_cached:
            assert "still" in solved.warnings
        assert solved["State"] == {"{0;3}": ["done"], "{1;0}": ["done"]}
        assert solved["Area"]["{0;3}"] == [300]
        assert solved["Speedup"]["{0;3}"] == pytest.approx([expected.speedup]) != solved["Speedup"]["{1;0}"]
        values = dict(zip(solved.flat("ValueNames"), solved["Values"]["{0;3}"], strict=True))
        assert values["a: b.gust"] == pytest.approx(expected.zones["a: b"].gust)
        assert math.isnan(values["area_above"])


def test_a_long_simulation_is_answered_at_once_and_not_cached(solve, client):
    inputs = {"Footprint": box(0, 0, 21, 13), "Settings": "steps = 2000000", "Wait": 0}
    first, second = solve("simulate", **inputs), solve("simulate", **inputs, Refresh=1)
    client.cancel_simulation(*first.flat("Id"))
    assert first["Id"] == second["Id"] and first.flat("Speedup") == []
    assert not first.is_cached and "change Refresh" in first.warnings


def test_a_wind_study_starts_once_and_its_elites_come_back_in_place(solve, client):
    plot = shapely.box(5000, -300, 5040, -260)
    own = [box(5010, -290, 5030, -270, 1000), box(5016, -284, 5024, -276, 1000)]
    inputs = {
        "Plot": box(*plot.bounds, 1000),
        "Site": solve("site", "Millimeters", Curves=own, Role="footprint").flat("Site"),
        "Budget": 2,
        "Settings": ["[simulation]", *SHORT],
    }
    checked = solve("wind-study", "Millimeters", **inputs)
    assert checked.flat("Study") == [] and checked.flat("Minutes")[0] > 0
    [id] = solve("wind-study", "Millimeters", **inputs, Run=True).flat("Study")
    assert solve("wind-study", "Millimeters", **inputs, Run=True).flat("Study") == [id]
    study = client.study(id)
    study.wait()
    assert ezdxf.read(io.StringIO(study.drawing("dxf").decode())).units == ezdxf.units.MM

    elites = {elite.id: elite for elite in study.archive().elites}
    for units, k in UNITS.items():
        solved = solve("elites", units, Study=id)
        assert sorted(solved.flat("Ids")) == sorted(elites) and solved.flat("State") == ["done"]
        for path, [sample] in solved["Ids"].items():
            shape, values = shape_of(solved["Curves"][path], k), elites[sample].values
            assert plot.buffer(1e-6).contains(shape) and len(shape.interiors) == 1
            assert shape.area == pytest.approx(values["area"])
            assert solved["Objective"][path] == [values["speedup"]]
            assert solved["Values"][path][solved.flat("ValueNames").index("drag")] == values["drag"]


@pytest.mark.parametrize("crs", ["EPSG:25832", "OGC:CRS84"])
def test_elites_on_a_map_lie_where_the_dxf_has_them(solve, client, crs):
    frame = {"crs": crs, "centre": [9.1, 50.2], "metres_per_unit": 1 if "EPSG" in crs else None}
    study = client.create_study(
        problem="wind",
        simulation={"site": {"plot": {"outline": [[0, 0], [40, 0], [40, 30], [0, 30]]}}},
        designs={"frame": frame},
        evaluator={"kind": "external"},
        budget=1,
    )
    study.evaluate(lambda _: {"speedup": 1.5, "turbulence": 1})
    drawing = ezdxf.read(io.StringIO(study.drawing("dxf", site=False).decode()))
    drawn = shapely.union_all(
        [shapely.Polygon(line.get_points("xy")) for line in drawing.modelspace().query("LWPOLYLINE")]
    )
    assert drawn.centroid.x == pytest.approx(507_150, abs=100)
    assert (
        shape_of(solve("elites", "Millimeters", Study=study.id).flat("Curves"), 1000).hausdorff_distance(drawn) < 1e-3
    )


def test_a_definition_evaluates_a_study(solve, client):
    inputs = {"Parameters": ["a", "b"], "Low": -1, "Objective": "cost", "Goal": "min", "Features": "sum", "Budget": 20}
    [id] = solve("study", **inputs, Run=True).flat("Study")
    for study in (id, f"{client.url}/#/studies/{id}/map?bins=4"):
        assert "no elite yet" in solve("elites", Study=study).warnings
    while (asked := solve("ask", Study=id, Count=5)).flat("Ids"):
        assert not asked.is_cached and solve("ask", Study=id, Count=5) == asked
        names = asked.flat("ValueNames")
        designs = [dict(zip(asked.flat("ParameterNames"), row, strict=True)) for row in asked["Parameters"].values()]
        values = {f"{{{i};0}}": [bowl(design)[name] for name in names] for i, design in enumerate(designs)}
        told = solve("tell", Study=id, Ids=asked["Ids"], ValueNames=names, Values=values)
        assert told.flat("Accepted") == asked.flat("Ids")
    assert (asked.flat("State"), asked.flat("Evaluations")) == (["done"], [20])

    elites = solve("elites", Study=id)
    assert elites.flat("Curves") == [] and elites.flat("Objective") == sorted(elites.flat("Objective"))
    assert [[a * a + b * b] for a, b in elites["Parameters"].values()] == [
        pytest.approx(cost) for cost in elites["Objective"].values()
    ]
    predicted = solve("predict", Model=id, Value="sum", Inputs={"{0}": [0.2, 0.3], "{4}": [-0.5, 0.1]})
    assert predicted["Mean"] == {"{0}": pytest.approx([0.5], abs=0.02), "{4}": pytest.approx([-0.4], abs=0.02)}


def test_telling_never_guesses_which_design_a_number_belongs_to(solve, client):
    parameters = [*BOWL["parameters"], {"name": 'the "kind"\\ü', "choices": ["x", "y"]}]
    study = client.create_study(**BOWL | {"parameters": parameters})
    asked = solve("ask", Study=study.id, Count=3)
    assert asked.flat("ParameterNames")[2] == "the 'kind'/ü"
    assert set(solve("ask", Study=study.id, Count=2, Evaluator="other").flat("Ids")) == {3, 4}
    inputs = {"Study": study.id, "Ids": asked["Ids"], "ValueNames": ["cost", "sum"]}
    solve("tell", **inputs, Values={"{0}": [1, 1], "{2}": [1, 1]}, fails="give 3 branches of 2")
    values = {"{0}": [1, 1], "{1}": [math.nan, 1], "{2}": [0, 0]}
    solve("tell", **inputs, Values=values, Failed=True, fails="Failed: give one for each id")
    solve("tell", **inputs, Values=values, Failed=[False, False, True])
    samples = list(study.samples())
    assert [sample.reason for sample in samples] == [None, "cost is nan", "Grasshopper marked it as failed"]
    assert [["x", "y"][int(row[2])] for row in asked["Parameters"].values()] == [
        sample.parameters[parameters[2]["name"]] for sample in samples
    ]
    study.pause()
    assert not solve("ask", Study=study.id, fails="paused").is_cached


def test_predicting_keeps_the_branches(solve, client):
    x = np.linspace(0, 1, 12)
    id = client.fit(x=x[:, None], y=3 * x + 1, kind="linear").id
    solved = solve("predict", Model=id, Inputs={"{0;1}": [0.5, 0.25], "{2}": [4.0]})
    assert solved["Mean"] == {"{0;1}": pytest.approx([2.5, 1.75]), "{2}": pytest.approx([13])}
    assert solved["Outside"] == {"{0;1}": [False, False], "{2}": [True]} and "1 of 3" in solved.warnings
    solve("predict", Model=id, Inputs=math.nan, fails="NaN")
    solve("predict", Model="abc", Inputs=1, fails="no model and no study")
    solve("elites", Study="../models", fails="not an id")


def test_settings_are_a_studys_fields_and_nothing_else(solve, tmp_path):
    (tmp_path / "earlier.csv").write_text("a,cost,sum\n0.5,1,1\n")
    inputs = {"Parameters": "a", "Objective": "cost", "Goal": "min", "Features": "sum", "Run": True}
    solve("study", **inputs, Settings=f"start_from = '{tmp_path / 'earlier.csv'}'", fails="no such field")
