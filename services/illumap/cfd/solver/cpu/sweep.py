"""Time steps: the order in which cells are updated."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from illumap.simd.compiler import WIDTH, inline, kernel
from illumap.simd.vector import align_stack, barrier, load, load_each, store_each, where

from .. import physics
from ..physics import ONE, Constants, Populations, bounce_back, excess, moments, relax, relaxation_rate
from .layout import AHEAD, CELL, Floats, Offsets, Route, column, slots, wrap

for function in physics.CELL_FUNCTIONS:
    inline(function)

Walls = tuple[Floats, NDArray[np.bool_], Populations]  # solid cells, the columns that have any, the inflow
Span = tuple[int, int, int, int]


@inline
def _read(f: Floats, at: int, offsets: Offsets) -> Any:
    m = moments(load_each(f, at, offsets))
    return m, ONE / m[0]


@inline
def _collide(
    f: Floats, route: Route, low: int, high: int, offsets: Offsets, constants: Constants, solid: Floats | None
) -> None:
    """`physics.collide` on whole columns, with four vectors under way, each in another stage.

    As one chain with two divisions, a vector's work is too long for the processor to overlap with the next one's.
    What is read beyond the last vector is never used.
    """
    start = column(f, low)
    away, square = excess(*_read(f, start, offsets))
    rate = relaxation_rate(square, constants)
    second = excess(*_read(f, start + route[1] * CELL, offsets))
    third = _read(f, start + route[2] * CELL, offsets)
    for j in range((high - low) * (f.shape[1] - 1)):
        at = start + route[j] * CELL
        arriving = load_each(f, at, offsets)
        leaving = relax(arriving, away, rate)
        if solid is not None:
            leaving = where(load(solid, column(solid, low) + route[j] * WIDTH), bounce_back(arriving), leaving)
            if WIDTH < 16:
                barrier()  # or the choice becomes masked stores, which are slow on AMD without AVX-512
        store_each(f, at, bounce_back(offsets), leaving)
        away, rate = second[0], relaxation_rate(second[1], constants)
        second = excess(*third)
        third = _read(f, start + route[j + AHEAD] * CELL, offsets)


@inline
def _step(grid: Any, low: int, high: int, odd: bool) -> None:
    """One step of the columns from `low` up to `high`."""
    f, route, seams, (solid, mixed, wind), constants = grid
    offsets, outlet = slots(f, odd), len(mixed)
    for x in (0, outlet):
        if low <= x < high:
            for j in range(f.shape[1] - 1):
                store_each(f, column(f, x) + j * CELL, bounce_back(offsets), wind)
    first, end = max(low, 1), min(high, outlet)
    for x in range(first + 1, end + 1):
        if x == end or mixed[x] != mixed[first]:
            if mixed[first]:
                _collide(f, route, first, x, offsets, constants, solid)
            else:
                _collide(f, route, first, x, offsets, constants, None)
            first = x
    for x in range(low, high):
        wrap(f, column(f, x), offsets, seams)


@inline
def traverse(step: Callable[..., None], grid: Any, steps: int, block: int, span: Span) -> None:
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
                step(grid, low, high, True)
            else:
                step(grid, low, high, False)


@kernel
def sweep(
    f: Floats, route: Route, seams: Floats, walls: Walls, constants: Constants, steps: int, block: int, span: Span
) -> None:
    align_stack()
    traverse(_step, (f, route, seams, walls, constants), steps, block, span)
