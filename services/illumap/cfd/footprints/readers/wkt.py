"""Well-known text: one geometry or several, with PostGIS's `SRID=n;` or without."""

import re

import shapely

from illumap.cfd.footprints.drawing import Drawing, Shape, checked, refusal, text_of, traced
from illumap.contracts.footprints import FootprintOptions

GEOMETRY = re.compile(r"(?:SRID=(\d+);\s*)?([A-Z][A-Z ]*\s*\(|[A-Z][A-Z ]* EMPTY)", re.IGNORECASE)
BETWEEN = re.compile(r"[\s,;\"']*")
BRACKET = re.compile(r"[()]")


def read(data: bytes, _: FootprintOptions) -> Drawing:
    drawing = Drawing()
    add(drawing, text_of(data))
    return drawing


def add(drawing: Drawing, text: str, aliases: tuple[str, ...] = ()) -> None:
    end = 0
    while (start := BETWEEN.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        name = f"#{len(drawing.shapes) + 1}"
        if not (found := GEOMETRY.match(text, start)):
            raise refusal(f"{text[start : start + 40]!r} is not WKT, which looks like POLYGON ((0 0, 9 0, 9 9, 0 0))")
        if found[1] and int(found[1]):
            if drawing.crs not in (None, f"EPSG:{found[1]}"):
                raise refusal(f"this has geometries in {drawing.crs} and in EPSG:{found[1]}; give each its own file")
            drawing.crs = f"EPSG:{found[1]}"
        end = _closing(text, found.end(), name) if found[2].endswith("(") else found.end()
        for part in _parts(_parse(text[found.start(2) : end], name, drawing)):
            points = checked(shapely.get_coordinates(part), f"geometry {name}")
            if isinstance(part, shapely.Point):
                drawing.report.ignored["points"] += 1
            elif isinstance(part, shapely.LineString):
                drawing.shapes.append(Shape(*traced(points), name, aliases=aliases))
            else:
                drawing.shapes.append(Shape("solid", shapely.force_2d(part), name, aliases=aliases))


def _closing(text: str, start: int, name: str) -> int:
    depth = 1
    for bracket in BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:
            return bracket.end()
    raise refusal(f"geometry {name} lacks a closing bracket; the file may be cut short")


def _parse(text: str, name: str, drawing: Drawing) -> shapely.Geometry:
    try:
        return shapely.from_wkt(text)
    except (shapely.errors.GEOSException, NotImplementedError) as error:
        if "closed" in str(error) and (geometry := shapely.from_wkt(text, on_invalid="fix")):
            drawing.report.repairs["closed rings that did not repeat their first point"] += 1
            return geometry
        raise refusal(f"geometry {name} is not WKT of straight lines: {str(error)[:200]}") from None


def _parts(geometry: shapely.Geometry) -> list[shapely.Geometry]:
    if geometry.geom_type in ("GeometryCollection", "MultiLineString", "MultiPoint"):
        return [part for member in geometry.geoms for part in _parts(member)]
    return [geometry]
