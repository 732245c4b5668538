"""The `open` preset, in cells: the grids around a site, the sponge at their far edge, and the start."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .nest import RIM, ROWS, OpenFlow
from .walls import Floats, Ring, Walls, enclosed

SPEED = 0.1  # gusts reach over three times this, and sound travels at 0.58
REYNOLDS = 10_000
SMAGORINSKY = 0.16
# In widths. Tied to the cells, it would make each fidelity another flow, and not the same one resolved better.
FILTER = 1 / 8
GAP_FILTER = 1 / 6  # of the gap between two walls, where that is less; or a passage would be clogged
LEVELS = 5
# Of the finest grid around the site, in widths: upwind and to the right, then downwind and to the left.
MARGINS = np.array([(1.0, 1.25), (3.0, 1.25)])
# A cluster has its highest speeds and its first eddies further out: this much of its front counts as a width.
FRONTS = 0.6
SPONGE = 1 / 8  # of the coarsest grid's shorter side
ABSORPTION = 0.3  # at the sponge's far side


class Extent(NamedTuple):
    """The finest grid."""

    grid: tuple[int, int]
    offset: Floats
    """Added to a point, it gives its place on the grid."""
    middle: Floats
    """Of the site, on the grid."""

    @classmethod
    def around(cls, site: Floats, width: float, *, front: float = 0, also: Floats | None = None) -> Self:
        """For the points of a site, and for further ones that need only lie on the grid."""
        margins = MARGINS * max(width, FRONTS * front)
        low, high = site.min(axis=0), site.max(axis=0)
        middle, low, high = (low + high) / 2, low - margins[0], high + margins[1]
        if also is not None and len(also):
            low, high = np.minimum(low, also.min(axis=0) - width / 4), np.maximum(high, also.max(axis=0) + width / 4)
        # Less a trifle, so that rounding in a turned outline adds no row.
        grid = np.ceil((high - low + 2 * RIM - 1e-6) / (2, ROWS)) * (2, ROWS)
        offset = np.array([RIM - 0.5 - low[0], (grid[1] - 1 - low[1] - high[1]) / 2])
        return cls((int(grid[0]), int(grid[1])), offset, middle + offset)


def open_flow(
    shape: Sequence[Ring], neighbours: Sequence[Ring], extent: Extent, *, width: float, levels: int = LEVELS
) -> OpenFlow:
    """Wind along +x past outlines that are not yet offset. `width` is the largest building's."""
    grid, rings = extent.grid, [ring + extent.offset for ring in (*shape, *neighbours)]
    walls, sheltered = Walls.of(rings, grid), enclosed(rings, grid)
    x, y = np.indices(grid)

    # A gust across the wake starts the shedding of vortices, which a symmetric shape would put off for long.
    behind = max((ring[:, 0].max() for ring in rings), default=extent.middle[0]) + width / 2
    start = np.zeros((5, *grid), np.float32)
    start[0], start[1] = 1, SPEED
    start[2] = 0.3 * SPEED * np.exp(-2 * ((x - behind) ** 2 + (y - extent.middle[1]) ** 2) / width**2)
    start[1:, sheltered] = 0

    # At least a cell, but not in a gap, where that would choke the flow on a coarse grid.
    filters = np.ones((levels, *grid)) * np.maximum(FILTER * width / 2 ** np.arange(levels), 1)[:, None, None]
    filters[0] = GAP_FILTER * walls.gaps(grid, FILTER * width / GAP_FILTER)

    size = np.array(grid)
    corner = np.clip(extent.middle // 2, size // 8, 3 * size // 8).astype(int)  # every grid has the site at one place
    return OpenFlow(
        start=start,
        walls=walls,
        watched=(walls.ring < len(shape)) & ~sheltered[tuple(walls.cell.T)],
        keep=sponge(np.minimum.reduce([x, y, grid[0] - 1 - x, grid[1] - 1 - y]), math.ceil(SPONGE * min(grid))),
        speed=SPEED,
        tau=0.5 + 3 * SPEED * width / REYNOLDS,
        mixing=SMAGORINSKY * filters,
        corner=(int(corner[0]), int(corner[1])),
    )


def sponge(distance: np.ndarray, thickness: int) -> np.ndarray:
    """`OpenFlow.keep` at so many cells from a grid's edge. It sets in gently, or it would itself reflect."""
    keep = 1 - ABSORPTION * np.clip(1 - distance / thickness, 0, 1) ** 2
    return np.where(distance < 2, 0, keep).astype(np.float32)  # two steps spoil two cells
