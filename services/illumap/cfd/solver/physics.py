"""What happens in one cell: collision and boundaries.

These are plain float32 arithmetic with no arrays, branches or decorators, so each engine compiles the same
source for its own kind of number: a scalar on a GPU, a vector register on a CPU. NumPy arrays work too.

Populations are a tuple in the order rest, E, N, W, S, NE, NW, SW, SE, with east along +x.
"""

import math
from typing import Any

import numpy as np

Real = Any  # float32, or many of them side by side
Populations = tuple[Real, ...]
Moments = tuple[Real, ...]
Constants = tuple[Real, Real, Real]  # from `eddy_constants`

# A Python float would turn the arithmetic into float64.
ZERO, ONE, THREE, FOUR = (np.float32(n) for n in (0, 1, 3, 4))
HALF, THIRD, QUARTER, SIXTH, NINTH = (np.float32(1 / n) for n in (2, 3, 4, 6, 9))


def moments(f: Populations) -> Moments:
    """The sums of f times 1, x, y, xx, yy, xy, xxy, xyy and xxyy. The first three are density and momentum."""
    rest, e, n, w, s, ne, nw, sw, se = f
    above, below, across_above, across_below = ne + nw, se + sw, ne - nw, se - sw
    xxyy, xxy = above + below, above - below
    xyy, xy = across_above + across_below, across_above - across_below
    vertical = n + s
    xx, yy = xxyy + (e + w), xxyy + vertical
    return (rest + vertical) + xx, xyy + (e - w), xxy + (n - s), xx, yy, xy, xxy, xyy, xxyy


def equilibrium(ninth: Real, vx: Real, vy: Real) -> Populations:
    """The quadratic equilibrium, given ρ/9 and v = 3u, in which terms it has the fewest factors."""
    quarter, up, down = QUARTER * ninth, vx + vy, vx - vy
    jx, jy, to_ne, to_se = ninth * vx, ninth * vy, quarter * up, quarter * down
    xx, yy = jx * vx, jy * vy
    base = ninth - SIXTH * (xx + yy)
    along, across = base + HALF * xx, base + HALF * yy
    diagonal = QUARTER * base
    rising, falling = diagonal + to_ne * (HALF * up), diagonal + to_se * (HALF * down)
    return (
        FOUR * base,
        along + jx,
        across + jy,
        along - jx,
        across - jy,
        rising + to_ne,
        falling - to_se,
        rising - to_ne,
        falling + to_se,
    )


def excess(m: Moments, volume: Real) -> tuple[Moments, Real]:
    """How far the last six moments are from equilibrium, and Π:Π/ρ² for Π the first three. `volume` is 1/ρ."""
    rho, jx, jy, xx, yy, xy, xxy, xyy, xxyy = m
    ux, uy = jx * volume, jy * volume
    flux = jx * ux + THIRD * rho
    xx, yy, xy = xx - flux, (yy - THIRD * rho) - jy * uy, xy - jx * uy
    away = xx, yy, xy, xxy - THIRD * jy, xyy - THIRD * jx, xxyy - THIRD * (flux + jy * uy)
    return away, (xx * xx + yy * yy + (xy + xy) * xy) * (volume * volume)


def eddy_constants(tau: float, smagorinsky: float) -> Constants:
    """What `relaxation_rate` needs of a flow. This one runs on the host."""
    root = math.sqrt(27 / 4) * smagorinsky  # of k
    return np.float32(tau / root), np.float32(root / tau**2), np.float32(tau)


def relaxation_rate(square: Real, constants: Constants) -> Real:
    """1/τ after two passes of τ = τ0 + k square/τ² from τ0.

    With t = τ1/√k from the first pass, that is t²/(τ0 t² + square): one division for both.
    """
    start, slope, tau = constants
    t = start + slope * square
    t = t * t
    return t / (tau * t + square)


def relax(f: Populations, away: Moments, rate: Real) -> Populations:
    """BGK. The excess turns back into populations by additions alone, which leaves the multipliers for the rate."""
    xx, yy, xy, xxy, xyy, xxyy = away
    half, quarter = HALF * rate, QUARTER * rate
    along, across = xx - xxyy, yy - xxyy
    rising, falling, up, down = xxyy + xy, xxyy - xy, xyy + xxy, xyy - xxy
    return (
        f[0] + rate * (along + yy),
        f[1] - half * (along - xyy),
        f[2] - half * (across - xxy),
        f[3] - half * (along + xyy),
        f[4] - half * (across + xxy),
        f[5] - quarter * (rising + up),
        f[6] - quarter * (falling - down),
        f[7] - quarter * (rising - up),
        f[8] - quarter * (falling + down),
    )


def collide(f: Populations, constants: Constants) -> Populations:
    """A fluid cell: BGK with Lettuce's eddy viscosity. An engine may overlap these stages across cells."""
    m = moments(f)
    away, square = excess(m, ONE / m[0])
    return relax(f, away, relaxation_rate(square, constants))


def bounce_back(f: Populations) -> Populations:
    """A solid cell: every population turns round."""
    return f[0], f[3], f[4], f[1], f[2], f[7], f[8], f[5], f[6]


def inflow(speed: Real) -> Populations:
    """A cell of the inflow column: the undisturbed wind at density 1."""
    return equilibrium(NINTH, THREE * speed, ZERO)


# What an engine registers with its compiler.
CELL_FUNCTIONS = (moments, equilibrium, excess, relaxation_rate, relax, collide, bounce_back, inflow)
