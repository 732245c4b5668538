"""GeoJSON, with the `crs` member of its 2008 edition."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import shapely
from pydantic_core import from_json

from illumap.cad import NOTE
from illumap.cfd.footprints.drawing import Drawing, Shape, checked, refusal, text_of, traced
from illumap.contracts.footprints import METRES, FootprintOptions, crs_named
from illumap.frames import DEGREES

NAMING = ("id", "@id", "name", "fid", "osm_id")
DEPTHS = {"Polygon": 2, "MultiPolygon": 3, "LineString": 1, "MultiLineString": 2}  # how deep their positions lie


def read(data: bytes, options: FootprintOptions) -> Drawing:
    try:
        root = from_json(text_of(data))
    except ValueError as error:
        raise refusal(f"this is not valid JSON: {error}") from None
    drawing = Drawing(crs=DEGREES)
    if isinstance(root, dict) and (unit := METRES.get(str(root.get(f"{NOTE}units")))):
        drawing = Drawing(metres_per_unit=unit)
    for number, feature in enumerate(_features(root), 1):
        properties = feature.get("properties") if isinstance(feature.get("properties"), dict) else {}
        ids = [str(id) for id in (feature.get("id"), *map(properties.get, NAMING)) if id is not None]
        aliases = [*ids, f"#{number}"]
        for key, value in properties.items():
            if isinstance(value, str | int | float):
                aliases += [f"{key}={value}", f"{key}=*"]
        geometry = feature.get("geometry") if feature.get("type") == "Feature" else feature
        # An OpenStreetMap extract has parks and squares too, and tags its buildings.
        layer = "other" if properties.get("building") in (None, "", "no") else "building"
        for kind, shape in _shapes(geometry, aliases[0], drawing):
            drawing.shapes.append(Shape(kind, shape, aliases[0], layer, tuple(aliases)))
        for holder in (geometry, feature, root):
            if isinstance(holder, dict) and holder.get("crs"):
                drawing.crs = _crs(holder["crs"], options)
    if all(shape.layer == "other" for shape in drawing.shapes):
        drawing.shapes = [replace(shape, layer="") for shape in drawing.shapes]
    return drawing


def _features(root: Any) -> list[Any]:
    features = root.get("features", [root]) if isinstance(root, dict) else root
    if not isinstance(features, list) or not all(isinstance(each, dict) and "type" in each for each in features):
        raise refusal("this JSON is not GeoJSON: give a FeatureCollection, a Feature or a geometry, with its `type`")
    return features


def _crs(member: Any, options: FootprintOptions) -> str | None:
    named = member.get("properties") if isinstance(member, dict) else member
    crs = crs_named(str(named.get("name", named.get("code")) if isinstance(named, dict) else named))
    if not (crs or options.crs or options.units):
        raise refusal(f"its crs member, {str(member)[:120]}, has no EPSG code; give crs")
    return crs


def _shapes(geometry: Any, name: str, drawing: Drawing) -> Iterator[tuple[Any, shapely.Geometry]]:
    kind = str(geometry.get("type")) if isinstance(geometry, dict) else None
    if kind is None or kind in ("Point", "MultiPoint"):
        drawing.report.ignored["points" if kind else "features without a geometry"] += 1
    elif kind == "GeometryCollection":
        for member in geometry.get("geometries", []):
            yield from _shapes(member, name, drawing)
    elif kind not in DEPTHS:
        raise refusal(f"feature {name[:80]} has the type {kind[:40]!r}, which is no GeoJSON geometry")
    else:
        try:
            parts = geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]
            if kind.endswith("LineString"):
                yield from (traced(_positions(part, name)) for part in parts)
            else:
                yield "solid", shapely.MultiPolygon([_polygon(part, name, drawing) for part in parts if part])
        except (KeyError, IndexError, TypeError, ValueError):
            raise refusal(
                f"the coordinates of feature {name[:80]} are not those of a {kind}: "
                f"give {'lists of ' * DEPTHS[kind]}[x, y], and 3 or more to a ring"
            ) from None


def _polygon(rings: Any, name: str, drawing: Drawing) -> shapely.Polygon:
    points = [_positions(ring, name) for ring in rings]
    drawing.report.repairs["closed rings that did not repeat their first point"] += sum(
        bool((ring[0] != ring[-1]).any()) for ring in points
    )
    return shapely.Polygon(points[0], points[1:])


def _positions(positions: Any, name: str) -> Any:
    return checked([(x, y) for x, y, *_ in positions], f"feature {name}")
