import base64
import struct
from math import atan2, pi

import pytest
import rhino3dm as rhino
from pytest import approx

from illumap.errors import Refusal


def point(x, y, z=0):
    return rhino.Point3d(x, y, z)


def rectangle(x, y, width, height):
    return rhino.PolylineCurve(
        [point(x, y), point(x + width, y), point(x + width, y + height), point(x, y + height), point(x, y)]
    )


def model_of(*geometries, units="Meters"):
    model = rhino.File3dm()
    model.Settings.ModelUnitSystem = getattr(rhino.UnitSystem, units)
    model.Layers.AddLayer("Default", (0, 0, 0, 255))
    for geometry in geometries:
        model.Objects.Add(geometry, rhino.ObjectAttributes())
    return model


def saved(model):
    return base64.b64decode(model.Encode())


def half_disc():
    curve = rhino.PolyCurve()
    curve.Append(rhino.Arc(point(10, 0), point(0, 10), point(-10, 0)))
    curve.Append(rhino.Line(point(-10, 0), point(10, 0)))
    return curve


def block_with_courtyard():
    block = rhino.Extrusion.Create(rectangle(0, 0, 40, 30), 12, True)
    assert block.AddInnerProfile(rectangle(5, 5, 10, 10))
    return block


def pyramid():
    mesh = rhino.Mesh()
    for corner in [(0, 0, 0), (10, 0, 0), (10, 10, 0), (0, 10, 0), (5, 5, 7)]:
        mesh.Vertices.Add(*corner)
    for i in range(4):
        mesh.Faces.AddFace(i, (i + 1) % 4, 4)
    return mesh


def leaning():
    tower = rhino.Extrusion.Create(rectangle(0, 0, 10, 10), 10, True)
    tower.Transform(rhino.Transform.Rotation(atan2(3, 4), rhino.Vector3d(1, 0, 0), point(0, 0)))
    return tower  # 10 cos + 10 sin = 14 deep


def meshed_dome():
    dome = rhino.Sphere(point(5, 5), 5).ToBrep()
    assert dome.Faces[0].SetMesh(rhino.MeshType.Render, pyramid())
    return dome


def hatch():
    brep = block_with_courtyard().ToBrep(True)
    return rhino.Hatch.CreateFromBrep(brep, len(brep.Faces) - 1, 0, 0, 1, point(0, 0))


MODELS = {
    "nested curves": (lambda: [rectangle(5, 5, 10, 10), rectangle(0, 0, 40, 30)], 1100),
    "a circle": (lambda: [rhino.Circle(point(3, 3), 10).ToNurbsCurve()], 100 * pi),
    "a polycurve": (lambda: [half_disc()], 50 * pi),
    "loose curves": (lambda: half_disc().Explode(), 50 * pi),
    "an extrusion": (lambda: [block_with_courtyard()], 1100),
    "a polysurface": (lambda: [block_with_courtyard().ToBrep(True)], 1100),
    "a round polysurface": (lambda: [rhino.Extrusion.Create(half_disc(), 9, True).ToBrep(True)], 50 * pi),
    "walls alone": (lambda: [rhino.Extrusion.Create(half_disc(), 9, False).ToBrep(True)], 50 * pi),
    "a leaning tower": (lambda: [leaning()], 140),
    "a dome": (lambda: [meshed_dome()], 100),
    "a hatch": (lambda: [hatch()], 1100),
    "a mesh": (lambda: [pyramid(), rhino.Point(point(50, 50))], 100),
    "storeys": (lambda: [rhino.Extrusion.Create(rectangle(0, 0, 9, 9), height, True) for height in (3, 6)], 81),
}


@pytest.mark.parametrize("name", MODELS)
def test_objects_are_seen_from_the_top(read, name):
    geometries, area = MODELS[name]
    assert read(saved(model_of(*geometries()))).area_m2 == approx(area, rel=1e-3)


def test_units_come_from_the_model_or_are_asked_for(read):
    assert read(saved(model_of(rectangle(0, 0, 4000, 3000), units="Millimeters"))).area_m2 == approx(12)
    with pytest.raises(Refusal, match="units: "):
        read(saved(model_of(rectangle(0, 0, 4, 3), units="None_")))


def test_blocks_are_placed_and_layers_chosen(read):
    model = model_of(rectangle(-50, -50, 200, 200))
    (attributes := rhino.ObjectAttributes()).LayerIndex = model.Layers.AddLayer("Houses", (0, 0, 0, 255))
    index = model.InstanceDefinitions.Add("house", "", point(0, 0), [rectangle(0, 0, 8, 10)], [attributes])
    for x in (10, 30):
        copy = rhino.InstanceReferenceGeometry(
            model.InstanceDefinitions[index].Id, rhino.Transform.Translation(x, 5, 0)
        )
        model.Objects.Add(copy, attributes)
    with pytest.raises(Refusal, match=r"'Houses' \(2\), 'Default' \(1\)"):
        read(saved(model))
    footprint = read(saved(model), select="Houses")
    assert (footprint.area_m2, footprint.shape.bounds) == (160, (10, 5, 38, 15))


def test_what_cannot_be_read_is_named(read):
    with pytest.raises(Refusal, match="curved face without a render mesh"):
        read(saved(model_of(rhino.Sphere(point(0, 0), 5).ToBrep())))
    data = saved(model_of(rectangle(0, 0, 4, 3), rectangle(9, 0, 4, 3)))
    at = data.index(struct.pack("<d", 13))
    for damaged in (data[:100], data[:-200], data[:at] + data[at + 1 :], data[:at] + b"x" + data[at + 1 :]):
        with pytest.raises(Refusal, match="damaged or cut short"):
            read(damaged)


@pytest.mark.parametrize("version", [4, 5, 8])
def test_files_of_older_rhinos(read, tmp_path, version):
    assert model_of(rectangle(0, 0, 4, 3)).Write(str(path := tmp_path / "a.3dm"), version)
    assert read(path.read_bytes()).area_m2 == 12
