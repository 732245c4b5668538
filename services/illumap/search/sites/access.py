"""Keeping zones open to the wind. In two dimensions an enclosed place is perfectly calm, and would win every study."""

import numpy as np
import shapely

from illumap.regions import areas_of, closed_in, is_sealed

WIDTH = 0.15  # of a way, over the root of the plot's area: a few cells at any fidelity


def ways(
    zones: shapely.Geometry, ground: shapely.Geometry, neighbours: shapely.Geometry, width: float
) -> shapely.Geometry:
    """For each part of the zones that a design could seal, the shortest straight way out past the neighbours."""
    taken, found = ground | neighbours, []
    exits = shapely.get_coordinates(closed_in(taken, width / 2).boundary.segmentize(width / 4))
    for zone in areas_of(zones - neighbours).geoms:
        if is_sealed(zone, taken, width / 2):
            start = np.broadcast_to(shapely.get_coordinates(zone.representative_point()), exits.shape)
            lines = shapely.linestrings(np.stack([start, exits], axis=1))
            if len(clear := lines[~shapely.intersects(neighbours, lines)]):
                found.append(clear[shapely.length(clear).argmin()].buffer(width / 2, cap_style="square"))
    return shapely.union_all(found)
