"""Readings of the lattice after an even number of steps. A NaN in any cell reaches the enstrophy."""

import numpy as np

from illumap.simd.compiler import WIDTH, kernel
from illumap.simd.vector import broadcast, lanes, load, load_each, store, store_each

from ..physics import HALF, ONE, ZERO, moments
from .layout import CELL, Floats, above_last, below_first, column, slots

PAIR = 2 * WIDTH  # floats from one vector's velocity to the next one's
INFINITY = np.float32(np.inf)


@kernel
def measure(f: Floats, u: Floats, nx: int, low: int, high: int) -> tuple[float, float, float, float]:
    """Fill in the velocity of the columns from `low` up to `high`.

    Returns the largest x velocity, the largest squared speed, and the lowest and highest density.
    """
    u_max = broadcast(-INFINITY)
    square_max = rho_max = broadcast(ZERO)
    rho_min = broadcast(INFINITY)
    rest, e, n, w, s, ne, nw, sw, se = slots(f, False)
    for x in range(low, high):
        # What streams east into x = 0 has arrived in its twin, the outlet.
        far = column(f, nx) - column(f, 0) if x == 0 else 0
        offsets = (rest, e + far, n, w, s, ne + far, nw, sw, se + far)
        source, target = column(f, x), column(u, x)
        for j in range(f.shape[1] - 1):
            rho, jx, jy = moments(load_each(f, source + j * CELL, offsets))[:3]
            volume = ONE / rho
            ux, uy = jx * volume, jy * volume
            store_each(u, target + j * PAIR, (0, WIDTH), (ux, uy))
            u_max, square_max = max(u_max, ux), max(square_max, ux * ux + uy * uy)
            rho_min, rho_max = min(rho_min, rho), max(rho_max, rho)
    return max(lanes(u_max)), max(lanes(square_max)), min(lanes(rho_min)), max(lanes(rho_max))


@kernel
def enstrophy(u: Floats, nx: int, weights: Floats, seams: Floats) -> float:
    """The sum of the squared vorticity. Copied cells weigh nothing.

    Differences are central, but one-sided at x = 0 and x = nx - 1: the jump across the outlet is no vortex.
    """
    length = u.shape[1] - 1
    total = 0.0
    for x in range(nx):
        at, west, east = column(u, x), column(u, max(x - 1, 0)), column(u, min(x + 1, nx - 1))
        over_dx = HALF if 0 < x < nx - 1 else ONE
        store(u, at - PAIR, below_first(u, at, length, PAIR, seams))
        store(u, at + length * PAIR, above_last(u, at, PAIR, seams))
        squares = broadcast(ZERO)
        for j in range(length):
            dux = load(u, at + (j + 1) * PAIR) - load(u, at + (j - 1) * PAIR)
            duy = load(u, east + j * PAIR + WIDTH) - load(u, west + j * PAIR + WIDTH)
            vorticity = dux * HALF - duy * over_dx
            squares = squares + vorticity * vorticity * load(weights, j * WIDTH)
        for square in lanes(squares):
            total += square
    return total
