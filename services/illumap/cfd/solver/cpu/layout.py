"""Where each number lies in memory.

A column (one x) is cut into WIDTH strips, and lane l of vector j holds cell j of strip l. A neighbour in y is
then the same lane of the next vector, so every access is aligned. Where ny is no multiple of WIDTH, some
strips are one cell short and end with a copy of the next strip's first cell.

A field is an array [x][j][component][lane]. Each column begins with a ghost, j = -1, which is also the
ghost j = length of the column before: the two uses never want the same component at the same time.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from illumap.simd.compiler import WIDTH, inline
from illumap.simd.vector import load, roll, store, where

Floats = NDArray[np.float32]
Route = NDArray[np.int64]
Offsets = tuple[int, ...]

CELL = 9 * WIDTH  # floats from one vector's populations to the next one's
MARGIN = 1  # columns before x = 0, for what streams out of the inflow column
AHEAD = 3  # vectors that a step reads before their turn
TAIL = AHEAD + 2  # columns from x = nx on: the outlet, then room to read ahead
LINE = 16  # floats in a cache line
# A block of columns should stay in the smallest level 2 caches around, which hold 256 KB.
BLOCK_BYTES = 200_000


def aligned_zeros(*shape: int) -> Floats:
    size = math.prod(shape)
    memory = np.zeros(size + LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LINE
    return memory[start : start + size].reshape(shape)


def block_of(field: Floats) -> int:
    """How many columns take their steps together."""
    return max(2, BLOCK_BYTES // field[0].nbytes)


class Strips:
    """The cut of a column of `ny` cells, and the way between plain arrays and fields."""

    def __init__(self, ny: int) -> None:
        # A column with fewer cells than lanes is repeated, which a periodic flow can't tell.
        cells = ny * math.ceil(WIDTH / ny)
        edges = np.arange(WIDTH + 1) * cells // WIDTH
        self.length = math.ceil(cells / WIDTH)
        position = edges[:-1] + np.arange(self.length)[:, None]
        self.y = position % ny
        self.original = position < np.minimum(edges[1:], ny)
        self.weights = self.original.astype(np.float32)
        short = np.diff(edges) < self.length
        # The masks of `below_first` and `above_last`.
        self.seams = np.where([short, np.roll(short, 1)], -1, 0).astype(np.float32)

    def route(self, columns: int) -> Route:
        """How many vectors from a column's start each one of so many columns lies, and a few more. It skips ghosts."""
        order = np.arange(columns * self.length + AHEAD)
        return order + order // self.length

    def pack(self, values: Sequence[NDArray[Any]] | Floats) -> Floats:
        """(components, nx, ny) as a field."""
        components, nx = len(values), len(values[0])
        field = aligned_zeros(MARGIN + nx + TAIL, 1 + self.length, components, WIDTH)
        for index, component in enumerate(values):
            field[MARGIN : MARGIN + nx, 1:, index] = component[:, self.y]
        return field

    def unpack(self, field: Floats) -> Floats:
        """A field as (components, nx, ny)."""
        cells = field[MARGIN:-TAIL, 1:].transpose(2, 0, 3, 1)
        cells = cells.reshape(*cells.shape[:2], -1)
        return cells if self.original.all() else cells.compress(self.original.T.ravel(), axis=2)

    def places(self, cells: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where the first population of each cell (..., 2) lies in a flat field, if no strip is short."""
        lane, j = np.divmod(cells[..., 1], self.length)
        return ((cells[..., 0] + MARGIN) * (1 + self.length) + 1 + j) * CELL + lane


@inline
def column(field: Floats, x: int) -> int:
    """Where vector 0 of a column starts."""
    return ((x + MARGIN) * field.shape[1] + 1) * field.shape[2] * WIDTH


@inline
def slots(f: Floats, odd: bool) -> Offsets:
    """Where a cell finds its arriving populations, and leaves each one's opposite (the AA pattern).

    On even steps these are its own slots. On odd steps they are those in which its neighbours left them.
    """
    w, x, y = WIDTH, f.shape[1] * CELL, CELL
    if not odd:
        return 0, w, 2 * w, 3 * w, 4 * w, 5 * w, 6 * w, 7 * w, 8 * w
    return (
        0,
        3 * w - x,
        4 * w - y,
        w + x,
        2 * w + y,
        7 * w - x - y,
        8 * w + x - y,
        5 * w + x + y,
        6 * w - x + y,
    )


@inline
def below_first(field: Floats, at: int, length: int, stride: int, seams: Floats) -> Any:
    """The value in the cell below each strip's first, for the component whose vector 0 starts `at`."""
    last = at + (length - 1) * stride
    return roll(where(load(seams, 0), load(field, last - stride), load(field, last)), 1)


@inline
def above_last(field: Floats, at: int, stride: int, seams: Floats) -> Any:
    """The value in the cell above each strip's last."""
    return roll(where(load(seams, WIDTH), load(field, at + stride), load(field, at)), -1)


@inline
def wrap(f: Floats, at: int, offsets: Offsets, seams: Floats) -> None:
    """Pass what a column has just sent beyond the ends of its strips on to the neighbouring strips."""
    length = f.shape[1] - 1
    _, _, n, _, s, ne, nw, sw, se = offsets
    # What leaves northwards lies in the slots of what came southwards.
    for up, down in ((s, n), (sw, ne), (se, nw)):
        store(f, at + up - CELL, below_first(f, at + up, length, CELL, seams))
        store(f, at + down + length * CELL, above_last(f, at + down, CELL, seams))
