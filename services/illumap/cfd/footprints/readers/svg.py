"""SVG, in the coordinates of its viewBox."""

import io
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
import svgelements as svg
from shapely.affinity import scale

from illumap.arrays import Floats
from illumap.cad import NOTE
from illumap.cfd.footprints.drawing import SEGMENTS, Drawing, Shape, check_size, checked, even_odd, refusal, traced
from illumap.contracts.footprints import METRES, FootprintOptions, crs_named
from illumap.regions import enclosed

INKSCAPE = "{http://www.inkscape.org/namespaces/inkscape}"
LINK = "{http://www.w3.org/1999/xlink}href"
DRAWN = ("path", "rect", "circle", "ellipse", "line", "polyline", "polygon")
HOLDERS = ("svg", "g", "a", "switch", "defs", "symbol", "use", "style")
LENGTHS = {unit: METRES[unit] for unit in ("mm", "cm", "in", "pt")} | {"pc": 12 * METRES["pt"]}


def read(data: bytes, _: FootprintOptions) -> Drawing:
    try:
        root = ET.fromstring(data.lstrip())
    except (ET.ParseError, ValueError, LookupError) as error:
        raise refusal(f"this SVG is not valid XML: {error}") from None
    if _tag(root) != "svg":
        raise refusal(f"this is XML, but {_tag(root)[:40]!r} and not SVG; export SVG, GeoJSON or DXF")
    drawing = _page(root)
    _prune(root, drawing, 0)
    _size(root, {element.get("id"): element for element in root.iter()}, {}, 0)
    width, height = drawing.page[2:] if drawing.page else (None, None)
    for key in ("viewBox", "width", "height", "x", "y"):
        root.attrib.pop(key, None)
    try:
        tree = svg.SVG.parse(io.BytesIO(ET.tostring(root)), reify=False, width=width, height=height, on_error="raise")
        shapes = list(_shapes(tree, (), ""))
    except (ValueError, TypeError, IndexError, AttributeError):
        raise refusal("this SVG is damaged: a path's data or a shape's size is not valid") from None
    drawing.shapes = _without_background(shapes, drawing)
    if drawing.page is None:
        right, bottom = shapely.total_bounds([shape.geometry for shape in shapes] or [shapely.Point(1, 1)])[2:]
        drawing.page = (0, 0, max(right, 1), max(bottom, 1))
    if (origin := root.get(f"data-{NOTE}origin", "page")) != "page":  # illumap wrote it from a drawing or a map
        drawing.shapes = [replace(s, geometry=scale(s.geometry, 1, -1, origin=(0, 0))) for s in drawing.shapes]
        drawing.page, drawing.crs = None, crs_named(origin)
    return drawing


def _tag(element: ET.Element) -> str:
    return element.tag.rpartition("}")[2]


def _page(root: ET.Element) -> Drawing:
    lengths = [re.fullmatch(r"\s*([\d.eE+-]+)\s*([a-z]*)\s*", root.get(side, "")) for side in ("width", "height")]
    try:
        pixels = [m and float(m[1]) * LENGTHS.get(m[2], METRES["px"]) / METRES["px"] for m in lengths]
        box = [float(number) for number in root.get("viewBox", "").replace(",", " ").split()]
        box = box or ([0, 0, *pixels] if all(pixels) else [])  # type: ignore[list-item]
        noted = float(root.get(f"data-{NOTE}metres-per-unit", 0))
        if not box:
            return Drawing()
        left, top, width, height = box
        pixels_per_unit = min((p / side for p, side in zip(pixels, box[2:], strict=True) if p), default=1.0)
        if not (min(width, height, pixels_per_unit) > 0 and noted >= 0 and np.isfinite([*box, noted]).all()):
            raise ValueError
    except (ValueError, ZeroDivisionError):
        raise refusal("this SVG's viewBox, width or height is not a valid size") from None
    on_paper = pixels_per_unit * METRES["px"] if any(m and m[2] in LENGTHS for m in lengths) else None
    return Drawing(page=(left, top, width, height), pixels_per_unit=pixels_per_unit, metres_per_unit=noted or on_paper)


def _prune(parent: ET.Element, drawing: Drawing, depth: int) -> None:
    """Leaves only shapes and what holds them. svgelements would draw markers, masks and unused symbols."""
    check_size(depth=depth)
    kept = []
    for child in parent:
        if (tag := _tag(child)) in DRAWN or tag in HOLDERS:
            _prune(child, drawing, depth + 1)
            kept.append(child)
        elif tag in ("text", "image", "clipPath", "mask"):
            drawing.report.ignored[f"<{tag}> elements"] += 1
        if tag in ("a", "switch", "symbol"):
            child.tag = "svg" if "viewBox" in child.attrib else "g"
        if tag == "symbol":
            kept[-1] = ET.Element("defs")
            kept[-1].append(child)
    parent[:] = kept


def _size(element: ET.Element, ids: dict[Any, ET.Element], sizes: dict[ET.Element, Any], depth: int) -> Any:
    """Shapes and points with every `use` expanded, counted without expanding one."""
    check_size(depth=depth)
    if element not in sizes:
        children = list(element)
        if (used := ids.get(element.get("href", element.get(LINK, ""))[1:])) is not None and _tag(element) == "use":
            children.append(used)
            if used.tag == "svg":  # a symbol, which takes its size from the `use`
                children[-1] = _fit(used, element)
        own = np.array([1, len(element.get("d", element.get("points", ""))) // 8])
        sizes[element] = own + sum(_size(child, ids, sizes, depth + 1) for child in children)
        check_size(shapes=sizes[element][0], points=sizes[element][1])
    return sizes[element]


def _fit(symbol: ET.Element, use: ET.Element) -> ET.Element:
    for side in ("width", "height"):
        if symbol.attrib.setdefault(side, use.get(side, "100%")) != use.get(side, symbol.get(side)):
            raise refusal("this SVG uses one symbol in several sizes; expand or unlink the symbols")
    return symbol


def _shapes(group: Any, aliases: tuple[str, ...], layer: str) -> Iterator[Shape]:
    for index, element in enumerate(group, 1):
        own = element.values.get("attributes", {})
        names = tuple(name for name in (own.get(f"{INKSCAPE}label"), own.get("data-name"), own.get("id")) if name)
        path = (*aliases[:-1], *names, f"{aliases[-1]}.{index}" if aliases else f"#{index}")
        if isinstance(element, svg.Group | svg.Use):
            is_layer = own.get(f"{INKSCAPE}groupmode") == "layer" or (not aliases and isinstance(element, svg.Group))
            yield from _shapes(element, path, names[0] if names and is_layer else layer)
        elif isinstance(element, svg.Shape):
            hidden = "hidden shapes" if element.values.get("visibility") in ("hidden", "collapse") else ""
            name = names[0] if names else path[-1]
            for kind, geometry, repair in _figures(element, name):
                yield Shape(kind, geometry, name, layer, path, hidden=hidden, repair=repair)


def _figures(element: Any, name: str) -> Iterator[tuple[Any, shapely.Geometry, str]]:
    filled = element.fill is not None and element.fill.value is not None and element.fill.alpha > 0
    rings, repair = [], ""
    for points, closed in _subpaths(element, name):
        kind, geometry = traced(points, closed=closed)
        if kind == "ring":
            rings.append(points)
        elif filled and len(points) > 2 and not enclosed(points).is_empty:
            rings.append(points)
            repair = "closed filled paths that were open"
        else:
            yield kind, geometry, ""
    if len(rings) == 1:
        yield *traced(rings[0], closed=True), repair
    elif rings:
        winds = filled and element.values.get("fill-rule", "nonzero") == "nonzero"
        yield "solid", _nonzero(rings) if winds else even_odd(rings), repair


def _subpaths(element: Any, name: str) -> Iterator[tuple[Floats, bool]]:
    """Curves are divided before they are transformed, since a sheared arc is no arc."""
    m = element.transform
    matrix, shift = np.array([[m.a, m.b], [m.c, m.d]], dtype=float), np.array([m.e, m.f], dtype=float)
    runs: list[list[Any]] = []
    for segment in element.segments(transformed=False):
        if isinstance(segment, svg.Move):
            runs.append([])
        elif runs[-1][-1] is None:  # drawing on after a Z
            runs.append([runs[-1][0]])
        if isinstance(segment, svg.Close):
            runs[-1].append(None)
            continue
        if isinstance(segment, svg.Curve | svg.Arc):
            quarters = max(1, round(abs(getattr(segment, "sweep", 0)) / (np.pi / 2)))
            runs[-1] += list(segment.npoint(np.linspace(0, 1, SEGMENTS * quarters + 1)[1:-1]))
        runs[-1].append((segment.end.x, segment.end.y))
    for run in runs:
        points = checked([point for point in run if point is not None], name)
        yield checked(points @ matrix + shift, name), run[-1] is None


def _nonzero(rings: list[Floats]) -> shapely.Geometry:
    """What the rings, taken together, wind round."""
    areas = np.array([enclosed(ring) for ring in rings])
    turns = np.array([1 if shapely.LinearRing(ring).is_ccw else -1 for ring in rings])
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(shapely.boundary(areas))]))
    face, area = shapely.STRtree(areas).query(shapely.point_on_surface(faces), "within")
    return shapely.union_all(faces[np.bincount(face, turns[area], len(faces)) != 0])


def _without_background(shapes: list[Shape], drawing: Drawing) -> list[Shape]:
    if drawing.page is None:
        return shapes
    left, top, width, height = drawing.page
    inner = shapely.box(left + width / 100, top + height / 100, left + width * 0.99, top + height * 0.99)
    behind = [s.kind == "ring" and s.geometry.is_valid and s.geometry.contains(inner) for s in shapes]
    if all(behind):
        return shapes
    return [
        replace(s, hidden="backgrounds that fill the page") if b else s for s, b in zip(shapes, behind, strict=True)
    ]
