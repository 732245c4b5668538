"""DXF, as text or binary."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from ezdxf import path
from ezdxf.document import Drawing as Document
from ezdxf.filemanagement import dxf_stream_info
from ezdxf.lldxf.const import DXFError
from ezdxf.lldxf.encoding import decode_dxf_unicode
from ezdxf.lldxf.tagger import binary_tags_loader
from ezdxf.math import Z_AXIS

from illumap.arrays import Floats
from illumap.cad import INSUNITS, NOTE
from illumap.cfd.footprints.drawing import SEGMENTS, Drawing, Shape, check_size, checked, even_odd, refusal, traced
from illumap.contracts.footprints import METRES, FootprintOptions, crs_named

CURVES = ("LINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "LWPOLYLINE", "POLYLINE")
UNITS = {code: METRES[name] for name, code in INSUNITS.items()}


def read(data: bytes, _: FootprintOptions) -> Drawing:
    document = _load(data)
    # ezdxf makes up a header, in metres, for a file that has none.
    units = document.header.get("$INSUNITS", 0) if b"$INSUNITS" in data else 0
    drawing = Drawing(
        metres_per_unit=UNITS.get(units), crs=crs_named(document.header.custom_vars.get(f"{NOTE}crs", ""))
    )
    hidden = {_text(layer.dxf.name).casefold() for layer in document.layers if layer.is_off() or layer.is_frozen()}
    check_size(shapes=_expanded_size(document.modelspace(), {}, 0))
    drawing.shapes = [
        replace(shape, hidden="shapes on layers that are off or frozen") if shape.layer.casefold() in hidden else shape
        for shape in _Blocks(drawing.report.ignored).expand(document.modelspace(), 0)
    ]
    for layout in document.layouts:
        if not layout.is_modelspace:
            drawing.report.ignored["entities in paper space"] += len(layout)
    if document.modelspace().get_geodata():
        drawing.report.ignored["GEODATA objects; give crs to place the drawing on a map"] += 1
    return drawing


def _load(data: bytes) -> Document:
    try:
        if data.startswith(b"AutoCAD Binary DXF"):
            return Document.load(binary_tags_loader(data))
        data = b"\n".join(map(bytes.rstrip, data.removeprefix(b"\xef\xbb\xbf").lstrip().splitlines()))
        if not re.search(rb"\n\s*0\s+EOF\b", data[-4096:]):
            raise refusal("this DXF is cut short, as it has no EOF at its end; export it again")
        encoding = dxf_stream_info(io.TextIOWrapper(io.BytesIO(data), "ascii", "ignore")).encoding
        return Document.read(io.TextIOWrapper(io.BytesIO(data), encoding, "replace"))
    except DXFError as error:
        raise refusal(f"this DXF is damaged: {str(error).strip()[:200]}") from None


def _expanded_size(entities: Iterable[Any], known: dict[str, int], depth: int) -> int:
    """Counted before any copy is made, so that blocks that multiply are refused at once."""
    check_size(depth=depth)
    size = 0
    for entity in entities:
        if entity.dxftype() in CURVES:
            size += not entity.dxf.invisible
        elif entity.dxftype() == "INSERT" and not entity.dxf.invisible:
            if (name := entity.dxf.name) not in known:
                known[name] = _expanded_size(entity.block() or (), known, depth + 1)
            size += entity.mcount * known[name]
    return size


class _Blocks:
    """Reads each block once and places its copies by matrix, which also works where a scale is 0."""

    def __init__(self, ignored: Counter[str]) -> None:
        self._ignored = ignored
        self._blocks: dict[str, list[Shape]] = {}
        self._shapes = self._points = 0

    def expand(self, entities: Iterable[Any], depth: int) -> Iterator[Shape]:
        check_size(depth=depth)
        for entity in entities:
            kind, name, layer = entity.dxftype(), str(entity.dxf.handle), _text(entity.dxf.get("layer", "0"))
            if kind == "INSERT" and not entity.dxf.invisible:
                yield from self._copies(entity, layer, depth)
            elif kind in ("HATCH", "MPOLYGON") and not entity.dxf.invisible:
                rings = [_points(ring, name) for each in path.from_hatch(entity) for ring in each.sub_paths()]
                self._count(1, sum(map(len, rings)))
                yield Shape("solid", even_odd(rings), name, layer)
            elif kind not in CURVES or (kind == "POLYLINE" and (entity.is_polygon_mesh or entity.is_poly_face_mesh)):
                self._ignored[f"{kind[:40]} entities"] += 1
            elif entity.dxf.invisible:
                self._ignored["invisible entities"] += 1
            else:
                points, closed = _curve(entity, name)
                self._count(1, len(points))
                yield Shape(*traced(points, closed=closed), name, layer)

    def _copies(self, insert: Any, layer: str, depth: int) -> Iterator[Shape]:
        name, block = _text(insert.dxf.name), insert.block()
        if block is None:
            raise refusal(f"this DXF is damaged: it inserts the block {name[:80]!r} but doesn't define it")
        if block.block.is_xref:
            self._ignored[f"external references to {name[:80]!r}; bind them first"] += 1
        if name not in self._blocks:
            self._blocks[name] = list(self.expand(block, depth + 1))
        shapes = self._blocks[name]
        geometries = np.array([shape.geometry for shape in shapes], dtype=object)
        points = int(shapely.get_num_coordinates(geometries).sum())
        self._count(insert.mcount * max(len(shapes), 1), insert.mcount * points)
        for copy in insert.multi_insert() if insert.mcount > 1 else [insert]:
            for shape, geometry in zip(shapes, _moved(geometries, copy), strict=True):
                yield replace(
                    shape,
                    geometry=geometry,
                    name=f"{insert.dxf.handle}/{shape.name}",
                    layer=layer if shape.layer == "0" else shape.layer,
                    aliases=(*shape.aliases, shape.name, name, str(insert.dxf.handle)),
                    block=f"{name}/{shape.block}",
                )

    def _count(self, shapes: int, points: int) -> None:
        self._shapes += shapes
        self._points += points
        check_size(shapes=self._shapes, points=self._points)


def _moved(geometries: Any, insert: Any) -> Any:
    matrix = np.array(list(insert.matrix44().rows()))
    return shapely.transform(geometries, lambda xy: checked(xy @ matrix[:2, :2] + matrix[3, :2], insert.dxf.name))


def _curve(entity: Any, name: str) -> tuple[Floats, bool]:
    """Its points, and whether it is closed. Straight ones go round ezdxf's paths, which are slow."""
    if entity.dxftype() == "LINE":
        return checked([entity.dxf.start.xyz, entity.dxf.end.xyz], name), False
    if entity.dxftype() == "LWPOLYLINE" and entity.dxf.extrusion == Z_AXIS and len(entity):
        vertices = np.asarray(entity.lwpoints.values).reshape(-1, 5)
        if not vertices[:, 4].any():
            return checked(vertices, name), entity.closed
    curve = path.make_path(entity)
    return _points(curve, name), curve.is_closed


def _points(curve: path.Path, name: str) -> Floats:
    checked((vertex.xyz for vertex in curve.control_vertices()), name)
    return checked((vertex.xyz for vertex in curve.flattening(np.inf, SEGMENTS)), name)


def _text(text: str) -> str:
    return decode_dxf_unicode(text) if "\\U+" in text else text
