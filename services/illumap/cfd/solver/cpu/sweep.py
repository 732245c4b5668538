"""Time steps: the order in which cells are updated."""

import numpy as np
from numpy.typing import NDArray

from .. import physics
from ..physics import Constants, Populations, Real, bounce_back, relax, relaxation_rate, stress
from .compiler import WIDTH, inline, kernel
from .layout import CELL, SHORTEST_STRIP, Floats, Offsets, column, slots, wrap
from .vector import load, load_each, store_each, where

for function in physics.CELL_FUNCTIONS:
    inline(function)

# A collision is one long chain of dependent operations, too long for a processor to overlap with the next.
# So each turn of the loop takes the stress of vector k + LEAD, the rate of k + 1 and the relaxation of k,
# and the stresses wait in a ring.
LEAD = SHORTEST_STRIP
STRESS = (0, WIDTH, 2 * WIDTH, 3 * WIDTH)
RING_SHAPE = (LEAD + 1, len(STRESS), WIDTH)

Pipeline = tuple[int, Real]  # k, and its relaxation rate
Walls = tuple[Floats, NDArray[np.bool_], Populations]  # solid cells, the columns that have any, the inflow


@inline
def _turn(k: int) -> int:
    return k % RING_SHAPE[0] * len(STRESS) * WIDTH


@inline
def _rate(ring: Floats, k: int, constants: Constants) -> Real:
    return relaxation_rate(load_each(ring, _turn(k), STRESS)[-1], constants)


@inline
def _collide_column(
    f: Floats,
    solid: Floats,
    x: int,
    offsets: Offsets,
    constants: Constants,
    ring: Floats,
    pipeline: Pipeline,
    mixed: bool,
) -> Pipeline:
    length, at, mask = f.shape[1] - 1, column(f, x), column(solid, x)
    k, rate = pipeline
    for j in range(length):
        next_rate = _rate(ring, k + 1, constants)
        ahead = j + LEAD if j + LEAD < length else j + LEAD + 1  # over the ghost, into the next column
        store_each(ring, _turn(k + LEAD), STRESS, stress(load_each(f, at + ahead * CELL, offsets)))
        rho, vx, vy, _ = load_each(ring, _turn(k), STRESS)
        arrived = load_each(f, at + j * CELL, offsets)
        leaving = relax(arrived, rho, vx, vy, rate)
        if mixed:
            leaving = where(load(solid, mask + j * WIDTH), bounce_back(arrived), leaving)
        store_each(f, at + j * CELL, bounce_back(offsets), leaving)
        k, rate = k + 1, next_rate
    return k, rate


@inline
def _reset_column(f: Floats, x: int, offsets: Offsets, wind: Populations, seams: Floats) -> None:
    for j in range(f.shape[1] - 1):
        store_each(f, column(f, x) + j * CELL, bounce_back(offsets), wind)
    wrap(f, column(f, x), offsets, seams)


@inline
def _step(
    f: Floats, seams: Floats, walls: Walls, constants: Constants, ring: Floats, low: int, high: int, odd: bool
) -> None:
    """One step of the columns from `low` up to `high`."""
    solid, mixed, wind = walls
    offsets, outlet = slots(f, odd), len(mixed)
    if low == 0:
        _reset_column(f, 0, offsets, wind, seams)
    if high > outlet:
        _reset_column(f, outlet, offsets, wind, seams)
    low, high = max(low, 1), min(high, outlet)
    for k in range(LEAD):
        store_each(ring, _turn(k), STRESS, stress(load_each(f, column(f, low) + k * CELL, offsets)))
    pipeline = 0, _rate(ring, 0, constants)
    for x in range(low, high):
        # A constant argument gives each case a loop of its own.
        if mixed[x]:
            pipeline = _collide_column(f, solid, x, offsets, constants, ring, pipeline, True)
        else:
            pipeline = _collide_column(f, solid, x, offsets, constants, ring, pipeline, False)
        wrap(f, column(f, x), offsets, seams)


@kernel
def sweep(
    f: Floats,
    seams: Floats,
    walls: Walls,
    constants: Constants,
    ring: Floats,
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
            if low >= high:
                continue
            if t % 2:
                _step(f, seams, walls, constants, ring, low, high, True)
            else:
                _step(f, seams, walls, constants, ring, low, high, False)
