"""Where outlines cut the links between cells. The centre of cell (x, y) is the point (x, y)."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Ring = NDArray[np.float64]  # (points, 2), closed
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

STEPS = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
WEIGHTS = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36
OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])

# Outlines are often drawn through round numbers. One through a cell's centre would leave open which side it is on.
NUDGE = np.array([np.pi, np.e]) * 1e-6


class Walls(NamedTuple):
    """The links that a wall cuts, each from both ends, in the order of x. A wall may be thinner than a cell."""

    cell: Ints  # (links, 2)
    direction: Ints  # of the population that heads for the wall
    fraction: Floats  # of the link, from the cell to the wall
    ring: Ints  # which one the wall belongs to
    push: Floats  # what a wall that lets air through adds to the rebound

    @classmethod
    def of(cls, rings: Sequence[Ring], grid: tuple[int, int]) -> Self:
        cells, directions, fractions, owners = [], [], [], []
        starts, ends, owner = _edges(rings)
        for direction in (1, 2, 5, 6):
            edge, cell, fraction = _crossings(starts, ends, STEPS[direction])
            cells += [cell, cell + STEPS[direction]]
            directions += [np.full(len(edge), each) for each in (direction, OPPOSITE[direction])]
            fractions += [fraction, 1 - fraction]
            owners += [owner[edge]] * 2
        cell, heading = np.concatenate(cells), np.concatenate(directions)
        fraction, ring = np.concatenate(fractions), np.concatenate(owners)
        key = (cell[:, 0] * grid[1] + cell[:, 1]) * len(STEPS) + heading
        order = np.lexsort((fraction, key))
        order = order[((cell >= 0) & (cell < grid)).all(axis=1)[order]]
        nearest = order[np.unique(key[order], return_index=True)[1]]
        return cls(cell[nearest], heading[nearest], fraction[nearest], ring[nearest], np.zeros(len(nearest)))

    @property
    def weight(self) -> Floats:
        return self.fraction / (1 + self.fraction)

    @property
    def points(self) -> Floats:
        return self.cell + self.fraction[:, None] * STEPS[self.direction]

    def gaps(self, grid: tuple[int, int], reach: float) -> Floats:
        """The shortest way from wall to wall through each cell, along its links, but no more than `reach`."""
        ways = np.full((len(STEPS), *grid), np.inf)
        for direction in range(1, len(STEPS)):
            mine, step = self.direction == direction, STEPS[direction]
            cells, lengths = self.cell[mine], self.fraction[mine]
            for back in range(int(reach) + 1):
                behind = np.clip(cells - back * step, 0, np.subtract(grid, 1))
                np.minimum.at(ways[direction], tuple(behind.T), (lengths + back) * np.hypot(*step))
        return np.minimum((ways + ways[OPPOSITE]).min(axis=0), reach)

    def blowing(self, velocity: Floats) -> Self:
        """With air passing each link's wall at this velocity (links, 2), as at an inlet."""
        along = (STEPS[self.direction] * velocity).sum(axis=1)
        return self._replace(push=-6 * WEIGHTS[self.direction] * along / (1 + self.fraction))


def enclosed(rings: Sequence[Ring], grid: tuple[int, int]) -> NDArray[np.bool_]:
    """The cells inside any ring. No ring may cross itself, but they may overlap."""
    starts, ends, owner = _edges(rings)
    turn = np.sign(np.bincount(owner, (ends[:, 0] - starts[:, 0]) * (ends[:, 1] + starts[:, 1])))
    edge, cell, _ = _crossings(starts, ends, STEPS[1])
    entries = np.zeros((grid[0] + 1, grid[1] + 2))
    at = np.clip(cell + 1, 0, (grid[0], grid[1] + 1))
    np.add.at(entries, tuple(at.T), np.sign(ends[edge, 1] - starts[edge, 1]) * turn[owner[edge]])
    return entries.cumsum(axis=0)[:-1, 1:-1] > 0


def _edges(rings: Sequence[Ring]) -> tuple[Floats, Floats, Ints]:
    none = np.empty((0, 2))
    starts, ends = (np.concatenate([none, *(ring[part] for ring in rings)]) + NUDGE for part in np.s_[:-1, 1:])
    return starts, ends, np.repeat(np.arange(len(rings)), [len(ring) - 1 for ring in rings]).astype(np.int64)


def _crossings(starts: Floats, ends: Floats, step: Ints) -> tuple[Ints, Ints, Floats]:
    """Each cut of a link along `step`: the edge, the cell at which the link starts, and the share of the link.

    The links lie on lines with whole numbers. Each end of an edge is on one side of a line, so no wall can leak.
    """
    normal, axis = np.array([-step[1], step[0]]), int(step[1] != 0)
    a, b = starts @ normal, ends @ normal
    first = np.ceil(np.minimum(a, b)).astype(np.int64)
    counts = np.ceil(np.maximum(a, b)).astype(np.int64) - first
    edge = np.repeat(np.arange(len(a)), counts)
    line = first[edge] + np.arange(len(edge)) - np.repeat(counts.cumsum() - counts, counts)
    points = starts[edge] + ((line - a[edge]) / (b - a)[edge])[:, None] * (ends - starts)[edge]
    fraction = points[:, axis] % 1
    return edge, np.rint(points - fraction[:, None] * step).astype(np.int64), fraction
