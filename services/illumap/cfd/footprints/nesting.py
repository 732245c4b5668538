"""Buildings and courtyards, from outlines that lie inside one another."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import shapely

from illumap.cfd.footprints.choosing import listing
from illumap.cfd.footprints.drawing import Report, Shape
from illumap.errors import Refusal
from illumap.regions import areas_of

# A block inside a building is a column or a fitting if it is below both this share of its area and these m².
SYMBOL_SHARE, SYMBOL_AREA = 0.02, 10
TOUCH = 1e-4  # of an outline's length


def combine(outlines: Sequence[Shape], report: Report, *, metres_per_unit: float, asked: bool) -> shapely.MultiPolygon:
    """One ring inside another is a courtyard. More than that may be a plot with its buildings, unless `asked` for."""
    outlines = sorted(outlines, key=lambda outline: -outline.geometry.area)
    areas = np.array([outline.geometry for outline in outlines])
    inner, outer = shapely.STRtree(areas).query(areas, "intersects")
    inner, outer = inner[outer < inner], outer[outer < inner]
    shares = shapely.area(shapely.intersection(areas[inner], areas[outer])) / shapely.area(areas[inner])
    parents = dict(sorted(zip(inner[shares > 0.5], outer[shares > 0.5], strict=True)))  # the smallest comes last

    buildings: dict[int, list[int]] = {}
    symbols: set[int] = set()
    unclear = defaultdict(list)
    for i, outline in enumerate(outlines):
        parent = parents.get(i)
        if parent is None:
            buildings[i] = []
        elif parent in symbols or _is_symbol(outline, outlines[parent], metres_per_unit):
            symbols.add(i)
            report.ignored["small blocks inside a building"] += 1
        elif parent in buildings and _is_courtyard(outline, outlines[parent]):
            buildings[parent].append(i)
        else:
            buildings[i] = []
            unclear[parent].append(i)
    for i, courtyards in buildings.items():
        report.repairs["took outlines inside others as courtyards"] += len(courtyards)
        if len(courtyards) > 1:
            unclear[i] += courtyards
    if unclear and not asked:
        parent = min(unclear)
        raise Refusal(
            f"{_described(outlines[parent])} holds {listing([_described(outlines[i]) for i in unclear[parent]])}. "
            "Select the outlines that you mean, or all: rings inside others then are courtyards, and overlaps merge",
            field="select",
        )
    pairs = zip(inner[shares > TOUCH], outer[shares > TOUCH], strict=True)
    merged = {i for i, j in pairs if i in buildings and j in buildings and parents.get(i, j) in buildings}
    report.repairs["merged outlines that overlap"] += len(merged)
    cut = [areas[i] - shapely.union_all(areas[holes]) if holes else areas[i] for i, holes in buildings.items()]
    return areas_of(shapely.disjoint_subset_union_all(cut))


def _is_symbol(inner: Shape, outer: Shape, metres_per_unit: float) -> bool:
    largest = min(SYMBOL_SHARE * outer.geometry.area, SYMBOL_AREA / metres_per_unit**2)
    return inner.block not in ("", outer.block) and inner.geometry.area < largest


def _is_courtyard(inner: Shape, outer: Shape) -> bool:
    """Rooms and parts of a building share a wall with its outline. A courtyard doesn't."""
    if not (inner.kind == outer.kind == "ring" and outer.geometry.covers(inner.geometry)):
        return False
    reach = TOUCH * inner.geometry.length
    wall, outside = inner.geometry.boundary, outer.geometry.boundary
    return not wall.dwithin(outside, reach) or (wall & outside.buffer(reach)).length < 100 * reach


def _described(outline: Shape) -> str:
    left, bottom, right, top = outline.geometry.bounds
    return f"{outline.name[:80]!r} ({right - left:.4g} x {top - bottom:.4g})"
