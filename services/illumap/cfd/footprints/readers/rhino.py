"""Rhino's .3dm, seen from the top."""

import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import rhino3dm as rhino
import shapely

from illumap.arrays import Floats
from illumap.cfd.footprints.drawing import Drawing, Shape, check_size, checked, even_odd, refusal, traced
from illumap.contracts.footprints import METRES, FootprintOptions, unit_named
from illumap.curves import sampled
from illumap.regions import SLIVER

OBJECT_TABLE, OBJECT, END_OF_FILE = 0x10000013, 0x20008070, 0x7FFF
SHORT = 0x80000000  # a chunk with a value in place of its length

Placement = tuple[Any, Floats, Shape]
"""A geometry, its 4 x 4 matrix, and a shape with its names."""


def read(data: bytes, _: FootprintOptions) -> Drawing:
    # openNURBS can run for ever on a file that has lost bytes, and drops a damaged object without a word.
    count = _object_count(data)
    if count is None or (model := rhino.File3dm.FromByteArray(data)) is None or len(model.Objects) < count:
        raise refusal("this .3dm is damaged or cut short; save it again from Rhino")
    drawing = Drawing(metres_per_unit=METRES.get(unit_named(model.Settings.ModelUnitSystem.name) or ""))
    contents = _Contents(model)
    top = [each for each in contents.objects.values() if not each.Attributes.IsInstanceDefinitionObject]
    check_size(shapes=contents.count(top, 0))
    points = 0
    for geometry, matrix, named in contents.placed(top, np.eye(4)):
        if figure := _figure(geometry, matrix, named.name):
            drawing.shapes.append(replace(named, kind=figure[0], geometry=figure[1]))
            check_size(points=(points := points + shapely.get_num_coordinates(figure[1])))
        else:
            drawing.report.ignored[f"{type(geometry).__name__} objects"] += 1
    return drawing


def _object_count(data: bytes) -> int | None:
    """By the file's chunks, each a code and a length. None unless they lead to its end."""
    version = data[24:32].strip()
    head = struct.Struct("<IQ" if version.isdigit() and int(version) >= 50 else "<II")
    at, count = 32, 0
    while at + head.size <= len(data):
        code, length = head.unpack_from(data, at)
        if code == END_OF_FILE:
            return count
        count += code == OBJECT
        at += head.size + (0 if code == OBJECT_TABLE or code & SHORT else length)
    return None


class _Contents:
    def __init__(self, model: Any) -> None:
        self.objects = {
            each.Attributes.ObjectId: each
            for each in model.Objects
            if each.Attributes.Space != rhino.ActiveSpace.PageSpace
        }
        self._layers = {layer.LayerIndex: layer for layer in model.Layers}
        self._blocks = {block.Id: block for block in model.InstanceDefinitions}
        self._counts: dict[Any, int] = {}

    def count(self, objects: Iterable[Any], depth: int) -> int:
        """With every block expanded, but without expanding one."""
        check_size(depth=depth)
        total = 0
        for each in objects:
            if block := self._block(each.Geometry):
                if block.Id not in self._counts:
                    self._counts[block.Id] = self.count(self._members(block), depth + 1)
                total += self._counts[block.Id]
            total += 1
        return total

    def placed(self, objects: Iterable[Any], matrix: Floats) -> Iterator[Placement]:
        for each in objects:
            attributes, layer = each.Attributes, self._layers.get(each.Attributes.LayerIndex)
            id = str(attributes.ObjectId)
            shown = attributes.Visible and (layer is None or layer.IsVisible)
            named = Shape(
                "line",
                shapely.LineString(),
                attributes.Name or id[:8],
                layer.FullPath if layer else "",
                (id, id[:8], *(layer.FullPath.split("::") if layer else ())),
                hidden="" if shown else "hidden objects",
            )
            if not (block := self._block(each.Geometry)):
                yield each.Geometry, matrix, named
                continue
            own = np.array([[getattr(each.Geometry.Xform, f"M{i}{j}") for j in range(4)] for i in range(4)])
            for geometry, moved, member in self.placed(self._members(block), matrix @ own):
                aliases = (*member.aliases, member.name, *named.aliases, named.name, block.Name)
                name, within = f"{named.name}/{member.name}", f"{block.Name}/{member.block}"
                hidden = named.hidden or member.hidden
                yield geometry, moved, replace(member, name=name, aliases=aliases, block=within, hidden=hidden)

    def _block(self, geometry: Any) -> Any:
        return isinstance(geometry, rhino.InstanceReferenceGeometry) and self._blocks.get(geometry.ParentIdefId)

    def _members(self, block: Any) -> list[Any]:
        return [self.objects[id] for id in block.GetObjectIds() if id in self.objects]


def _figure(geometry: Any, matrix: Floats, name: str) -> tuple[Any, shapely.Geometry] | None:
    def plan(points: Iterable[Any]) -> Floats:
        return checked(np.array([(p.X, p.Y, p.Z, 1) for p in points]).reshape(-1, 4) @ matrix.T, name)

    if isinstance(geometry, rhino.Curve):
        return traced(plan(_sampled(geometry)), closed=geometry.IsClosed)
    if isinstance(geometry, rhino.Mesh):
        return "solid", _shadow(plan(geometry.Vertices.ToPoint3dArray()), geometry)
    if isinstance(geometry, rhino.Extrusion) and geometry.ProfileCount:
        foot, head = plan([geometry.PathStart, geometry.PathEnd])
        profiles = [geometry.Profile3d(i, 0.0) for i in range(geometry.ProfileCount)]
        rings = [plan(_sampled(profile)) for profile in profiles]
        if np.abs(head - foot).max() <= 1e-6 * np.ptp(rings[0], axis=0).max():  # upright
            return ("solid", even_odd(rings)) if profiles[0].IsClosed else traced(rings[0])
        geometry = geometry.ToBrep(True)
    if isinstance(geometry, rhino.Hatch):
        geometry = geometry.ToBrep()
    return _brep(geometry, plan, matrix, name) if isinstance(geometry, rhino.Brep) else None


def _brep(
    brep: Any, plan: Callable[[Iterable[Any]], Floats], matrix: Floats, name: str
) -> tuple[Any, shapely.Geometry]:
    shadows = []
    for face in brep.Faces:
        if _is_wall(face, matrix):
            continue
        if face.IsPlanar():
            shadows.append(even_odd(plan(_sampled(loop.To3dCurve())) for loop in face.Loops))
        elif mesh := face.GetMesh(rhino.MeshType.Any):
            shadows.append(_shadow(plan(mesh.Vertices.ToPoint3dArray()), mesh))
        else:
            raise refusal(f"{name[:80]} has a curved face without a render mesh; shade it, and don't save it small")
    if shadows:
        return "solid", shapely.union_all(shadows)
    return "line", shapely.MultiLineString([plan(_sampled(edge)) for edge in brep.Edges])  # walls without a roof


def _sampled(curve: Any) -> list[Any]:
    return sampled(curve, lambda points: check_size(points=points))


def _is_wall(face: Any, matrix: Floats) -> bool:
    """Whether it is upright, so that it covers no ground."""
    u, v = (np.linspace(face.Domain(i).T0, face.Domain(i).T1, 7)[1:-1] for i in (0, 1))
    normals = np.array([(n.X, n.Y, n.Z) for n in (face.NormalAt(a, b) for a in u for b in v)])
    return bool(np.abs(normals @ np.linalg.pinv(matrix[:3, :3])[:, 2]).max() < 1e-6)


def _shadow(vertices: Floats, mesh: Any) -> shapely.Geometry:
    corners = np.array([(face.A, face.B, face.C, face.D) for face in mesh.Faces], dtype=int).reshape(-1, 4)
    triangles = shapely.polygons(vertices[np.concatenate([corners[:, :3], corners[:, [0, 2, 3]]])])
    return shapely.union_all(triangles[shapely.area(triangles) > SLIVER * shapely.length(triangles) ** 2])
