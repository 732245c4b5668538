"""Between Rhino's curves and shapes in metres. rhino3dm is imported where it is used, since few servers need it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import shapely

from illumap.arrays import Floats
from illumap.contracts.sites import MAX_COORDINATE
from illumap.contracts.tools import MAX_HOPS_CURVES, MAX_HOPS_POINTS
from illumap.errors import Refusal
from illumap.regions import areas_of, enclosed

DECIMALS = 6  # of a metre, so that a model gives the same shape in any units
DETAILED = 256  # a curve of more points loses those that move it by less than a share of its size:
NEGLIGIBLE = 1e-4

Encoded = dict[str, int | str]


def curves_of(shape: shapely.Geometry) -> list[Encoded]:
    """A closed polyline for each ring, at z = 0."""
    from rhino3dm import Point3d, PolylineCurve

    rings = (shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(shapely.get_parts(shape)))
    return [PolylineCurve([Point3d(x, y, 0) for x, y in ring]).Encode() for ring in rings]


def read(branches: Mapping[str, Sequence[Encoded]], *, metres: float, tolerance: float) -> list[shapely.MultiPolygon]:
    """What each branch's curves enclose, seen from the top. The keys name the branches in errors."""
    if sum(map(len, branches.values())) > MAX_HOPS_CURVES:
        raise Refusal(f"these are over {MAX_HOPS_CURVES:,} curves; join them, or leave some out")
    left = MAX_HOPS_POINTS

    def check(points: int) -> None:
        nonlocal left
        if (left := left - points) < 0:
            raise Refusal(f"the curves have over {MAX_HOPS_POINTS:,} points; rebuild them with fewer")

    shapes = []
    for field, curves in branches.items():
        lines = [_points(curve, check, metres, f"curve {i}", field) for i, curve in enumerate(curves)]
        shapes.append(_nested([_area(ring, field) for ring in _closed(lines, tolerance, metres, field)]))
    return shapes


def _points(encoded: Encoded, check: Callable[[int], None], metres: float, name: str, field: str) -> Floats:
    import rhino3dm as rhino

    from illumap.curves import sampled

    try:
        curve = rhino.CommonObject.Decode(encoded)
    except (KeyError, RuntimeError, TypeError):
        curve = None
    if not isinstance(curve, rhino.Curve) or not curve.IsValid:
        raise Refusal(f"{name} is damaged, or is no curve", field=field)
    points = np.array([(point.X, point.Y) for point in sampled(curve, check)]) * metres
    if not (np.abs(points) <= MAX_COORDINATE).all():
        raise Refusal(f"{name} lies over {MAX_COORDINATE:g} m from the origin; check the model's units", field=field)
    if len(points := points.round(DECIMALS) + 0.0) > DETAILED:
        line = shapely.simplify(shapely.LineString(points), NEGLIGIBLE * np.ptp(points, axis=0).max())
        return shapely.get_coordinates(line)
    return points


def _closed(lines: Sequence[Floats], tolerance: float, metres: float, field: str) -> list[Floats]:
    """Open curves are joined where their ends meet within the tolerance."""
    rings = [line for line in lines if (line[0] == line[-1]).all()]
    if not (pieces := [line for line in lines if (line[0] != line[-1]).any()]):
        return rings
    ends = np.concatenate([line[[0, -1]] for line in pieces])
    tips, first = shapely.points(ends), np.arange(len(ends))
    np.minimum.at(first, *shapely.STRtree(tips).query(tips, "dwithin", tolerance))
    for line, snapped in zip(pieces, ends[first].reshape(-1, 2, 2), strict=True):
        line[[0, -1]] = snapped
    for line in shapely.get_parts(shapely.line_merge(shapely.MultiLineString(pieces))):
        if not line.is_closed:
            start, end = (f"({x / metres:.8g}, {y / metres:.8g})" for x, y in (line.coords[0], line.coords[-1]))
            raise Refusal(f"a curve is open between {start} and {end}; close it", field=field)
        rings.append(shapely.get_coordinates(line))
    return rings or pieces  # pieces that shrank to points have no area


def _area(ring: Floats, field: str) -> shapely.MultiPolygon:
    if len(ring) < 4 or (area := enclosed(ring)).is_empty:
        raise Refusal("a curve encloses no area when seen from the top; draw it on the XY plane", field=field)
    return area


def _nested(areas: Sequence[shapely.MultiPolygon]) -> shapely.MultiPolygon:
    """An area wholly inside another is a courtyard, and one inside that a building again. Those that touch merge."""
    ordered = np.array(sorted(areas, key=lambda area: -area.area))
    depths = np.zeros(len(ordered), int)
    for outer, inner in sorted(shapely.STRtree(ordered).query(ordered, "contains_properly").T.tolist()):
        depths[inner] = max(depths[inner], depths[outer] + 1)
    shape = shapely.MultiPolygon()
    for depth in range(depths.max() + 1):
        level = shapely.union_all(ordered[depths == depth])
        shape = shape - level if depth % 2 else shape | level
    return areas_of(shape)
