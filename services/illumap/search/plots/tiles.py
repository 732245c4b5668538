"""Where each design goes on a panel of the map."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import shapely

from illumap.arrays import Floats, Ints
from illumap.contracts.results import Cell, Elite, Layout, PredictedElite
from illumap.search.task import centroids


class Tiles(NamedTuple):
    """On the unit square."""

    shown: Ints
    """Which design each tile shows."""
    shapes: list[shapely.Polygon]
    centres: Floats
    size: float
    """A typical tile's shorter side."""


def panels(layout: Layout, designs: Sequence[Elite | PredictedElite]) -> dict[tuple[int, ...], Tiles]:
    """For each pair of features, or the only one.

    Where others are hidden, a tile shows the best design behind it, and an evaluated one before any prediction.
    """
    losses = [-layout.objective.sign * design.standing(layout.objective.name) for design in designs]
    order = np.lexsort((losses, [isinstance(design, PredictedElite) for design in designs]))
    pairs: list[tuple[int, ...]] = list(combinations(range(len(layout.features)), 2)) or [(0,)]
    return {axes: _tiles(layout, designs, axes, order) for axes in pairs}


def _tiles(layout: Layout, cells: Sequence[Cell], axes: Sequence[int], order: Ints) -> Tiles:
    shares = [[layout.features[axis].share(cell.centre[axis]) for axis in axes] for cell in cells]
    unit = np.reshape(shares, (len(cells), len(axes)))

    if layout.features[0].bins is None and len(layout.features) == 2:
        square = shapely.box(0, 0, 1, 1)
        regions = shapely.voronoi_polygons(
            shapely.MultiPoint(centroids(layout.cells, 2)), extend_to=square, ordered=True
        )
        shapes = shapely.intersection(shapely.get_parts(regions)[[cell.cell for cell in cells]], square)
        return Tiles(np.arange(len(cells)), list(shapes), unit, 0.9 / np.sqrt(layout.cells))

    for_cvt = max(2, round(layout.cells ** (1 / len(layout.features))))
    bins = np.array([layout.features[axis].bins or for_cvt for axis in axes])
    if len(axes) == 1:
        unit, bins = np.column_stack([unit, np.full(len(unit), 0.5)]), np.append(bins, 1)
    corners, first = np.unique(np.minimum(unit * bins, bins - 1).astype(int)[order], axis=0, return_index=True)
    shapes = shapely.box(*(corners / bins).T, *((corners + 1) / bins).T)
    return Tiles(order[first], list(shapes), (corners + 0.5) / bins, 1 / bins.max())
