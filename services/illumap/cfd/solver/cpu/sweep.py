"""Time steps: the order in which cells are updated."""

import numpy as np
from numpy.typing import NDArray

from .. import physics
from ..physics import Constants, Populations, bounce_back, relax, relaxation_rate, stress
from .compiler import WIDTH, inline, kernel
from .layout import CELL, LINE, Floats, Offsets, column, slots, wrap
from .vector import barrier, load, load_each, prefetch, store, store_each, where

for function in physics.CELL_FUNCTIONS:
    inline(function)

# Vectors in a tile: a few short columns, or part of a long one. It stays in the level 1 cache between stages.
TILE = 32
STRESS = (0, WIDTH, 2 * WIDTH, 3 * WIDTH)  # a vector's values between the stages
STATE = len(STRESS) * WIDTH
SCRATCH = TILE * STATE
# The first stage alone reads new cells. Where a vector is a whole cache line, it would want them faster than a
# level 2 cache delivers, so the last stage fetches every other line of the next tile.
PREFETCH = CELL if WIDTH == LINE else 0

Walls = tuple[Floats, NDArray[np.bool_], Populations]  # solid cells, the columns that have any, the inflow


@inline
def _stress_vectors(f: Floats, at: int, count: int, offsets: Offsets, scratch: Floats) -> None:
    # In pairs, so that the compiler fills the wait for one vector's division with work on the other.
    for j in range(0, count - 1, 2):
        one = stress(load_each(f, at + j * CELL, offsets))
        other = stress(load_each(f, at + (j + 1) * CELL, offsets))
        store_each(scratch, j * STATE, STRESS, one)
        store_each(scratch, (j + 1) * STATE, STRESS, other)
    if count % 2:
        store_each(scratch, (count - 1) * STATE, STRESS, stress(load_each(f, at + (count - 1) * CELL, offsets)))


@inline
def _relax_vectors(
    f: Floats,
    at: int,
    count: int,
    ahead: int,
    offsets: Offsets,
    scratch: Floats,
    solid: Floats | None,
    mask: int,
) -> None:
    for j in range(count):
        for line in range(0, PREFETCH, 2 * LINE):
            prefetch(f, at + ahead + j * CELL + line)
        leaving = relax(load_each(f, at + j * CELL, offsets), *load_each(scratch, j * STATE, STRESS))
        if solid is not None:
            barrier()  # reading the populations again is cheaper than the spills that would keep them
            bounced = bounce_back(load_each(f, at + j * CELL, offsets))
            barrier()  # or the choice becomes masked stores, which are slow on AMD
            leaving = where(load(solid, mask + j * WIDTH), bounced, leaving)
        store_each(f, at + j * CELL, bounce_back(offsets), leaving)


@inline
def _collide_tile(
    f: Floats,
    columns: range,
    first: int,
    offsets: Offsets,
    walls: Walls,
    constants: Constants,
    scratch: Floats,
) -> None:
    """`physics.collide` with a loop for each stage: as one chain it is too long to overlap with the next."""
    solid, mixed, _ = walls
    count = min(TILE, f.shape[1] - 1 - first)
    for index, x in enumerate(columns):
        _stress_vectors(f, column(f, x) + first * CELL, count, offsets, scratch[index * count * STATE :])
    for square in range(STRESS[-1], len(columns) * count * STATE, STATE):
        store(scratch, square, relaxation_rate(load(scratch, square), constants))
    ahead = (len(columns) * (count + 1) - 1) * CELL
    for index, x in enumerate(columns):
        at, states = column(f, x) + first * CELL, scratch[index * count * STATE :]
        if mixed[x]:
            _relax_vectors(f, at, count, ahead, offsets, states, solid, column(solid, x) + first * WIDTH)
        else:
            _relax_vectors(f, at, count, ahead, offsets, states, None, 0)


@inline
def _step(
    f: Floats,
    seams: Floats,
    walls: Walls,
    constants: Constants,
    scratch: Floats,
    low: int,
    high: int,
    odd: bool,
) -> None:
    """One step of the columns from `low` up to `high`."""
    _, mixed, wind = walls
    offsets, length, outlet = slots(f, odd), f.shape[1] - 1, len(mixed)
    for x in (0, outlet):
        if low <= x < high:
            for j in range(length):
                store_each(f, column(f, x) + j * CELL, bounce_back(offsets), wind)
            wrap(f, column(f, x), offsets, seams)
    together = max(1, TILE // length)
    for start in range(max(low, 1), min(high, outlet), together):
        columns = range(start, min(start + together, high, outlet))
        for first in range(0, length, TILE):
            _collide_tile(f, columns, first, offsets, walls, constants, scratch)
        for x in columns:
            wrap(f, column(f, x), offsets, seams)


@kernel
def sweep(
    f: Floats,
    seams: Floats,
    walls: Walls,
    constants: Constants,
    scratch: Floats,
    steps: int,
    block: int,
    span: tuple[int, int, int, int],
) -> None:
    """Take the columns from start + t * start_slope up to end + t * end_slope through step t, for each t.

    A block of columns takes all its steps while it is in cache. It moves back by one column at each step,
    to stay among columns whose neighbours have had the step before.
    """
    start, start_slope, end, end_slope = span
    for front in range(start, end + 2 * steps, block):
        for t in range(steps):
            low, high = max(front - t, start + t * start_slope), min(front + block - t, end + t * end_slope)
            # With a constant for the parity, the offsets become part of the instructions.
            if t % 2:
                _step(f, seams, walls, constants, scratch, low, high, True)
            else:
                _step(f, seams, walls, constants, scratch, low, high, False)
