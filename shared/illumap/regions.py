"""Typed-in rings and uploaded footprints, as valid shapes in one metric frame."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from illumap.arrays import Floats
from illumap.contracts.footprints import MAX_SPAN, Footprint, Frame
from illumap.contracts.sites import Polygon, Region
from illumap.errors import Refusal
from illumap.frames import local, project

SLIVER = 1e-9  # of a shape's squared perimeter: what rounding leaves between points on one line


@dataclass(frozen=True)
class Placed:
    geometries: dict[str, shapely.MultiPolygon]
    frame: Frame


def place(regions: Mapping[str, Region], footprint: Callable[[str], Footprint]) -> Placed:
    """The keys of `regions` name fields in errors. The frame is the first footprint's; typed-in rings are in it."""
    uploads = {field: _fetch(footprint, r.footprint, field) for field, r in regions.items() if r.footprint}
    first = next((field for field, upload in uploads.items() if upload.frame.crs), next(iter(uploads), None))
    frame = Frame() if first is None else uploads[first].frame
    geometries = {}
    for field, region in regions.items():
        if not (upload := uploads.get(field)):
            geometries[field] = _typed(region.polygons or [Polygon(outline=region.outline or [])], field)
            continue
        geometry = shapely.MultiPolygon([(polygon.outline, polygon.holes) for polygon in upload.polygons])
        if frame.crs and not upload.frame.crs:
            raise Refusal(
                f"this footprint is a drawing with no place on the map, but {first} is in {frame.crs}; "
                "upload it with its crs",
                field=field,
            )
        if bool(upload.frame.page) != bool(frame.page):
            raise Refusal(
                f"of this footprint and {first}, one is a picture and one a drawing, so they share no origin; "
                "take both from files of one kind",
                field=field,
            )
        if upload.frame.centre != frame.centre:
            geometry = project(geometry, local(upload.frame), local(frame))
        geometries[field] = geometry
    for field, geometry in geometries.items():
        if first and not np.abs(np.subtract(geometry.bounds, geometries[first].bounds)).max() <= MAX_SPAN:
            raise Refusal(
                f"this lies over {MAX_SPAN // 1000} km from {first}; check that they share an origin, and each file's "
                "units and crs",
                field=field,
            )
    return Placed({field: areas_of(geometry) for field, geometry in geometries.items()}, frame)


def polygons_of(geometry: shapely.Geometry) -> list[Polygon]:
    """Outlines run anticlockwise and holes clockwise. No ring repeats its first point."""
    return [
        Polygon(outline=_points(part.exterior), holes=[_points(hole) for hole in part.interiors])
        for part in shapely.get_parts(shapely.orient_polygons(geometry))
        if isinstance(part, shapely.Polygon) and not part.is_empty
    ]


def enclosed(ring: Floats | Sequence[tuple[float, float]]) -> shapely.MultiPolygon:
    """What a ring of three or more points goes round. Where it crosses itself, the lobes add up."""
    return areas_of(shapely.Polygon(ring))


def areas_of(geometry: shapely.Geometry) -> shapely.MultiPolygon:
    """The valid polygons in a geometry."""
    if not geometry.is_valid:
        geometry = shapely.make_valid(geometry, method="structure", keep_collapsed=False)
    parts = np.array([geometry]) if isinstance(geometry, shapely.Polygon) else shapely.get_parts(geometry)
    parts = parts[shapely.area(parts) > SLIVER * shapely.length(parts) ** 2]
    return shapely.multipolygons(parts) if len(parts) else shapely.MultiPolygon()


def closed_in(buildings: shapely.Geometry, gap: float = 0) -> shapely.Geometry:
    """The buildings with their courtyards, counting gaps narrower than this as closed."""
    grown = areas_of(buildings.buffer(gap / 2, join_style="mitre"))
    filled = shapely.union_all([shapely.Polygon(part.exterior) for part in grown.geoms])
    return filled.buffer(-gap / 2, join_style="mitre")


def is_sealed(zone: shapely.Geometry, buildings: shapely.Geometry, gap: float = 0) -> bool:
    """Whether most of what they leave of the zone lies in a courtyard. One that is built over is not sealed."""
    free = zone - buildings
    return bool(free.area > 0.01 * zone.area and (free & closed_in(buildings, gap)).area > free.area / 2)


def _fetch(footprint: Callable[[str], Footprint], id: str, field: str) -> Footprint:
    try:
        return footprint(id)
    except Refusal as refusal:
        raise Refusal(refusal.detail, field=field, status=refusal.status) from None


def _typed(polygons: Sequence[Polygon], field: str) -> shapely.MultiPolygon:
    parts = []
    for i, polygon in enumerate(polygons):
        which = f" of polygon {i}" if len(polygons) > 1 else ""
        outline = _ring(polygon.outline, f"the outline{which}", field)
        holes = [_ring(hole, f"hole {k}{which}", field) for k, hole in enumerate(polygon.holes)]
        for k, hole in enumerate(holes):
            if not outline.intersects(hole) or outline.touches(hole):
                raise Refusal(f"hole {k}{which} lies outside its outline; give it as a polygon", field=field)
        parts.append(areas_of(outline - shapely.union_all(holes)) if holes else outline)
        if parts[-1].is_empty:
            raise Refusal(f"the holes{which} cover the whole outline; swap outline and hole", field=field)
    return areas_of(shapely.union_all(parts))


def _ring(points: Sequence[tuple[float, float]], name: str, field: str) -> shapely.MultiPolygon:
    if (count := len(set(points))) < 3:
        raise Refusal(f"{name} has {count} different points; give at least 3", field=field)
    if (area := enclosed(points)).is_empty:
        raise Refusal(f"{name} has no area, as its points lie on a line", field=field)
    return area


def _points(ring: shapely.LinearRing) -> list[tuple[float, float]]:
    return shapely.get_coordinates(ring)[:-1].tolist()
