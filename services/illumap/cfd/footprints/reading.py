"""From a file's bytes to a footprint in true metres."""

from collections import Counter
from importlib import import_module
from typing import Any

import numpy as np
import shapely

from illumap.cfd.footprints.choosing import choose
from illumap.cfd.footprints.drawing import Drawing, Report, check_size, refusal
from illumap.cfd.footprints.formats import READERS, format_of
from illumap.cfd.footprints.framing import frame_of
from illumap.cfd.footprints.nesting import combine
from illumap.contracts.footprints import MAX_FOOTPRINT_POINTS, MAX_SPAN, FootprintOptions, Frame
from illumap.contracts.sites import MAX_COORDINATE, MAX_OUTLINE_POINTS, MAX_POLYGONS
from illumap.errors import Refusal
from illumap.frames import to_metres
from illumap.regions import areas_of

DEGREE = 111_000  # metres
CRACK = 1e-4  # of a building's width
SIMPLIFIED = 1e-3  # of the area: the most that dropping points may change


def read(data: bytes, name: str, options: FootprintOptions) -> tuple[dict[str, Any], shapely.MultiPolygon]:
    """The fields of its summary, and its shape."""
    format = format_of(data, name)
    drawing: Drawing = import_module(f"illumap.cfd.footprints.readers.{READERS[format]}").read(data, options)
    check_size(shapes=len(drawing.shapes))
    report = drawing.report
    outlines = choose(drawing.shapes, options.select, report)
    frame = frame_of(drawing, options, shapely.box(*shapely.total_bounds([each.geometry for each in outlines])))
    asked = any(options.select) or options.courtyards == "fill"
    shape = to_metres(combine(outlines, report, metres_per_unit=frame.metres_per_unit or DEGREE, asked=asked), frame)
    _check_extent(shape, frame, report)
    shape = _simplified(_without_cracks(areas_of(shape), report, fill=options.courtyards == "fill"), report)
    left, bottom, right, top = shape.bounds
    summary = {
        "name": name,
        "format": format,
        "area_m2": shape.area,
        "extent_m": (right - left, top - bottom),
        "buildings": len(shape.geoms),
        "courtyards": int(shapely.get_num_interior_rings(shapely.get_parts(shape)).sum()),
        "units": frame.units,
        "layers": list(filter(None, report.layers))[:100],
        "repairs": _counted(report.repairs),
        "ignored": _counted(report.ignored),
        "warnings": report.warnings,
        "frame": frame.model_dump(),
    }
    return summary, shape


def _counted(counts: Counter[str]) -> list[str]:
    return [f"{what} ({count:,})" for what, count in list((+counts).items())[:100]]


def _check_extent(shape: shapely.Geometry, frame: Frame, report: Report) -> None:
    left, bottom, right, top = shape.bounds
    across, far = max(right - left, top - bottom), np.abs(shape.bounds).max()
    option = "crs" if frame.crs else "scale" if frame.page else "units"
    read_as = f"read in {frame.crs}" if frame.crs else f"with the unit {frame.units}"
    if not across <= MAX_SPAN:
        remedy = "give the right crs, or units for a drawing" if frame.crs else f"give the right {option}"
        raise Refusal(f"{read_as}, this is over {MAX_SPAN // 1000} km across; {remedy}, or select less", field=option)
    if across < (0.1 if frame.crs else 1e-3) or far > MAX_COORDINATE:
        fault = f"lies {far:.3g} m from its origin" if far > MAX_COORDINATE else f"is only {across:.3g} m across"
        raise Refusal(f"{read_as}, this {fault}; give the right {option}", field=option)
    if across < 2:
        report.warnings.append(f"{read_as}, this is only {across:.3g} m across; if it is a building, give {option}")
    if not frame.crs and far > 100_000:
        report.warnings.append(
            "these look like map coordinates; give crs, since a map's metres need not be true, nor its y north"
        )


def _without_cracks(shape: shapely.MultiPolygon, report: Report, *, fill: bool) -> shapely.MultiPolygon:
    parts = shapely.get_parts(shape)
    for i in np.flatnonzero(shapely.get_num_interior_rings(parts)):
        part = parts[i]
        holes = shapely.polygons(list(part.interiors))
        kept = (2 * shapely.area(holes) / shapely.length(holes) > CRACK * part.area**0.5) & (not fill)
        report.repairs["filled courtyards" if fill else "filled cracks between outlines"] += int((~kept).sum())
        parts[i] = shapely.Polygon(part.exterior, list(shapely.get_exterior_ring(holes[kept])))
    shape = areas_of(shapely.multipolygons(parts))
    if max(len(shape.geoms), shapely.get_num_interior_rings(parts).max()) > MAX_POLYGONS:
        raise Refusal(f"this has over {MAX_POLYGONS:,} buildings or courtyards; select fewer", field="select")
    return shape


def _fits(shape: shapely.MultiPolygon) -> bool:
    counts = shapely.get_num_points(shapely.get_rings(shapely.get_parts(shape)))
    return counts.max() <= MAX_OUTLINE_POINTS and counts.sum() <= MAX_FOOTPRINT_POINTS


def _simplified(shape: shapely.MultiPolygon, report: Report) -> shapely.MultiPolygon:
    """With no more points than a site takes."""
    tolerance, simpler = shape.area / shape.length * 1e-5, shape
    while not _fits(simpler):
        simpler = areas_of(shape.simplify(tolerance := tolerance * 4))
        if abs(simpler.area - shape.area) > SIMPLIFIED * shape.area or tolerance > shape.area**0.5:
            raise refusal(
                f"this needs over {MAX_OUTLINE_POINTS:,} points in an outline or {MAX_FOOTPRINT_POINTS:,} in all; "
                "simplify it, or select less"
            )
    dropped = shapely.get_num_coordinates(shape) - shapely.get_num_coordinates(simpler)
    report.repairs[f"dropped points within {tolerance:.2g} m of the outline"] += int(dropped)
    return simpler
