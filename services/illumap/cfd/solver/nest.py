"""An open flow: walls on a fine grid, inside ever coarser ones. Everything is in the finest grid's lattice units.

All the grids have the same number of cells, so each covers twice the length of the one inside it and costs half
as much. A grid takes four steps while the next coarser takes two. That spoils the four cells along its rim, and two
of the coarser one's where that lies under it; each then takes those cells from the other.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from . import cumulant
from .run import Diverged, Reading
from .walls import STEPS, WEIGHTS, Floats, Ints, Walls

RIM = 4  # cells
ROWS = 16  # a grid's height is a multiple of this, which fills any vector
CHILDREN = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
NEIGHBOURS = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])


def updates(grid: tuple[int, int], levels: int, steps: int) -> int:
    """Of cells, on all the grids."""
    return grid[0] * grid[1] * sum(steps >> level for level in range(levels))


class Snapshot(NamedTuple):
    """The finest grid at one step."""

    step: int
    velocity: NDArray[np.float32]  # (2, nx, ny)
    force: Floats  # (2,), on the watched walls


class NestedLattice(Protocol):
    """An engine's state of one open flow."""

    def advance(self, steps: int) -> Snapshot:
        """Or raise `Diverged`. `steps` is a multiple of 2 to the number of grids."""


class Overlap(NamedTuple):
    """Coarse cells (n, 2), and the fine ones (n, 4, 2) that they cover."""

    coarse: Ints
    fine: Ints


@dataclass(frozen=True, eq=False)
class OpenFlow:
    start: NDArray[np.float32]
    """The finest grid's first state: (5, nx, ny). The others start as the free wind."""
    walls: Walls
    watched: NDArray[np.bool_]
    """The links whose force counts."""
    keep: NDArray[np.float32]
    """The share of a disturbance that the coarsest grid keeps at every second step: (nx, ny)."""
    speed: float
    """The free wind's, along +x."""
    tau: float
    mixing: Floats
    """Smagorinsky's mixing length in each grid's own cells: (grids, nx, ny), the finest first."""
    corner: tuple[int, int] = (0, 0)
    """The cell of each grid in which the next finer one begins."""

    def __post_init__(self) -> None:
        nx, ny = self.grid
        if nx % 2 or ny % ROWS:
            raise ValueError(f"a grid needs an even length and a multiple of {ROWS} rows, not {nx} x {ny}")
        room = [*self.corner, *(np.array(self.grid) // 2 - self.corner)]
        if self.levels > 1 and min(room) < RIM + 2:  # so that a grid's two exchanges touch no common cell
            raise ValueError(f"corner must keep each grid {RIM + 2} cells inside the next")

    @property
    def grid(self) -> tuple[int, int]:
        return self.start.shape[1], self.start.shape[2]

    @property
    def levels(self) -> int:
        return len(self.mixing)

    @property
    def stride(self) -> int:
        """The finest grid's steps between two exchanges."""
        return RIM if self.levels > 1 else 2

    def check(self, steps: int) -> None:
        if steps < 1 or steps % 2**self.levels:
            raise ValueError(f"steps must be a positive multiple of {2**self.levels}, not {steps}")

    @cached_property
    def wind(self) -> NDArray[np.float32]:
        return np.array(cumulant.populations((1.0, self.speed, 0.0, 0.0, 0.0), 1.0), np.float32)

    def viscosities(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each grid's half of a `Viscosity` beside its stress over the next finer one's, and each cell's half."""
        taus = 0.5 + (self.tau - 0.5) / 2.0 ** np.arange(-1, self.levels)
        grids, cells = cumulant.viscosity_of(taus[1:], self.mixing)
        return np.column_stack([grids, 2 * taus[1:] / taus[:-1]]).astype(np.float32), cells

    def overlap(self, first: int) -> Overlap:
        """The band of the coarse cells that lie `first` and `first` + 1 cells inside the finer grid's edge."""
        size = np.array(self.grid) // 2 * (self.levels > 1)
        cells = np.indices(size).reshape(2, -1).T
        depth = np.minimum(cells, size - 1 - cells).min(axis=1)
        cells = cells[(first <= depth) & (depth < first + RIM // 2)]
        return Overlap(cells + self.corner, 2 * cells[:, None] + CHILDREN)

    def snapshot(
        self, step: int, velocity: NDArray[np.float32], exchanged: NDArray[np.float32], densities: tuple[float, float]
    ) -> Snapshot:
        """Or `Diverged`. `exchanged` is what each link has sent to its wall plus what came back."""
        square = float(np.einsum("ijk,ijk->jk", velocity, velocity).max())
        if fault := Reading(0, 0, square**0.5, *densities).fault():
            raise Diverged.at(step, fault)
        steps, at_rest = self._watching
        return Snapshot(step, velocity, (exchanged[self.watched] - at_rest) @ steps)

    @cached_property
    def _watching(self) -> tuple[Floats, Floats]:
        # Less the pressure of still air, which doesn't cancel where a building shares a wall with another.
        direction = self.walls.direction[self.watched]
        return STEPS[direction].astype(float), 2 * WEIGHTS[direction]
