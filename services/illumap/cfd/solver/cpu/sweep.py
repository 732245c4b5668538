"""Time steps: the order in which cells are updated."""

import numpy as np
from numpy.typing import NDArray

from .. import physics
from ..physics import Real, bounce_back, collide, inflow
from .compiler import WIDTH, inline, kernel
from .layout import CELL, Floats, Offsets, column, slots, wrap
from .vector import load, load_each, store_each, where

for function in physics.CELL_FUNCTIONS:
    inline(function)

# What a column holds.
FLUID, MIXED, INFLOW = range(3)


@inline
def _collide_column(
    f: Floats, solid: Floats, x: int, offsets: Offsets, mixed: bool, constants: tuple[Real, ...]
) -> None:
    at, mask = column(f, x), column(solid, x)
    for j in range(f.shape[1] - 1):
        arrived = load_each(f, at + j * CELL, offsets)
        leaving = collide(arrived, constants)
        if mixed:
            leaving = where(load(solid, mask + j * WIDTH), bounce_back(arrived), leaving)
        store_each(f, at + j * CELL, bounce_back(offsets), leaving)


@kernel
def sweep(
    f: Floats,
    solid: Floats,
    kinds: NDArray[np.uint8],
    seams: Floats,
    speed: np.float32,
    constants: tuple[Real, ...],
    steps: int,
    block: int,
    span: tuple[int, int, int, int],
) -> None:
    """Take the columns from low + t * low_slope up to high + t * high_slope through step t, for each t."""
    low, low_slope, high, high_slope = span
    wind = inflow(speed)
    for front in range(low, high + 2 * steps, block):
        for t in range(steps):
            offsets = slots(f, t % 2 == 1)
            for x in range(
                max(front - t, low + t * low_slope), min(front + block - t, high + t * high_slope)
            ):
                at = column(f, x)
                if kinds[x] == FLUID:
                    _collide_column(f, solid, x, offsets, False, constants)
                elif kinds[x] == MIXED:
                    _collide_column(f, solid, x, offsets, True, constants)
                else:
                    for j in range(f.shape[1] - 1):
                        store_each(f, at + j * CELL, bounce_back(offsets), wind)
                wrap(f, at, offsets, seams)
