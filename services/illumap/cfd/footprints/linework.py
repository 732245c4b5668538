"""Outlines from loose lines and arcs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from illumap.cfd.footprints.drawing import Report, Shape

GAP = 0.01  # of a line's length: the widest gap at its end that counts as a slip of the hand
ROUNDING = 1e-7  # of the lines' extent


def join(lines: Sequence[Shape], report: Report) -> tuple[list[Shape], list[Shape]]:
    """The rings that the lines form, and the chains of lines that stay open."""
    geometries = np.array([line.geometry for line in lines])
    left, bottom, right, top = shapely.total_bounds(geometries)
    grid = 2.0 ** np.floor(np.log2(ROUNDING * max(right - left, top - bottom)))
    chains = _chains(shapely.line_merge(shapely.geometrycollections(geometries)), grid)  # fewer to cross
    if len(bridges := _bridges(chains)):
        chains = _chains(np.concatenate([chains, bridges]), grid)
    faces, cuts, dangles, _ = shapely.polygonize_full(chains)
    faces = shapely.get_parts(faces)
    rings = _outermost(faces)

    near, slips = shapely.STRtree(geometries), shapely.STRtree(bridges[shapely.length(bridges) > 100 * grid])
    if len(faces) > len(rings):
        report.repairs["merged areas that loose lines divide"] += len(faces)

    def named(kind: Any, geometry: shapely.Geometry) -> Shape:
        trace = geometry.exterior if kind == "ring" else geometry
        members = [lines[i] for i in sorted(near.query(trace, "dwithin", 2 * grid))] or [lines[0]]
        repair = "joined loose lines and arcs into outlines" if len(members) > 1 else ""
        if len(slips.query(trace, "dwithin", 2 * grid)):
            repair = f"closed outlines with gaps under {GAP:.0%} of a line"
        aliases = tuple({name for member in members for name in member.names})
        return replace(members[0], kind=kind, geometry=geometry, aliases=aliases, repair=repair)

    left_over = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(shapely.get_parts([cuts, dangles]))))
    return [named("ring", ring) for ring in rings], [named("line", chain) for chain in left_over]


def _chains(lines: Any, grid: float) -> Any:
    return shapely.get_parts(shapely.line_merge(shapely.union_all(lines, grid_size=grid)))


def _bridges(chains: Any) -> Any:
    """Lines between free ends that are each other's nearest, and near."""
    ends = np.concatenate([shapely.get_coordinates(shapely.get_point(chains, i)) for i in (0, -1)])
    _, first, counts = np.unique(ends, axis=0, return_index=True, return_counts=True)
    free = first[counts == 1]
    points, lengths = shapely.points(ends[free]), np.tile(shapely.length(chains), 2)[free]
    if len(free) < 2:
        return chains[:0]
    (a, b), gaps = shapely.STRtree(points).query_nearest(
        points, exclusive=True, all_matches=False, return_distance=True
    )
    keep = (b[b] == a) & (a < b) & (gaps <= GAP * np.maximum(lengths[a], lengths[b]))
    return shapely.shortest_line(points[a[keep]], points[b[keep]])


def _outermost(faces: Any) -> list[shapely.Polygon]:
    """The outline of each group of faces that share walls."""
    walls = shapely.get_exterior_ring(faces)
    pairs = shapely.STRtree(walls).query(walls, "intersects")
    group = np.arange(len(faces))
    while (group[pairs[0]] != group[pairs[1]]).any():
        np.minimum.at(group, pairs[0], group[pairs[1]])
        group = group[group]
    order = np.argsort(group, kind="stable")
    members = np.split(shapely.polygons(walls[order]), np.flatnonzero(np.diff(group[order])) + 1) if len(faces) else []
    return [shapely.Polygon(part.exterior) for each in members for part in shapely.get_parts(shapely.union_all(each))]
