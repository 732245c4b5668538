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
Constants = tuple[Real, Real, Real]  # from `eddy_constants`

# A Python float would turn the arithmetic into float64.
ZERO, ONE, TWO, THREE, FOUR, NINE = (np.float32(n) for n in (0, 1, 2, 3, 4, 9))
HALF, QUARTER, SIXTH, NINTH = (np.float32(1 / n) for n in (2, 4, 6, 9))


def moments(f: Populations) -> tuple[Real, Real, Real, Real, Real, Real]:
    """Density, momentum (x, y) and momentum flux (xx, yy, xy)."""
    rest, e, n, w, s, ne, nw, sw, se = f
    rising, falling, vertical = ne + sw, se + nw, n + s
    diagonal = rising + falling
    pxx, pyy = (e + w) + diagonal, vertical + diagonal
    # Differences as a sum less twice one side: fewer operations, and some for the idle multipliers.
    jx, jy = pxx - TWO * (w + sw + nw), pyy - TWO * (s + sw + se)
    return (rest + vertical) + pxx, jx, jy, pxx, pyy, diagonal - TWO * falling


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


def stress(f: Populations) -> tuple[Real, Real, Real, Real]:
    """Density, v = 3u (x, y), and the square T:T of T = 9Π/ρ, with Π the momentum flux out of equilibrium."""
    rho, jx, jy, pxx, pyy, pxy = moments(f)
    scale = THREE / rho
    vx, vy = jx * scale, jy * scale
    scale = THREE * scale
    xx = (pxx * scale - THREE) - vx * vx
    yy = (pyy * scale - THREE) - vy * vy
    xy = pxy * scale - vx * vy
    return rho, vx, vy, xx * xx + yy * yy + (xy + xy) * xy


def eddy_constants(tau: float, smagorinsky: float) -> Constants:
    """What `relaxation_rate` needs of a flow. This one runs on the host."""
    k = smagorinsky**2 / 12
    scale = 1 / math.sqrt(9 * k)
    return np.float32(scale * tau), np.float32(scale * k / tau**2), np.float32(9 * tau)


def relaxation_rate(square: Real, constants: Constants) -> Real:
    """1/(9τ) after two passes of τ = τ0 + k T:T/τ² from τ0.

    With t = τ1/√(9k) from the first pass, that is t²/(9τ0 t² + T:T): one division for both.
    """
    start, slope, nine_tau = constants
    t = start + slope * square
    t = t * t
    return t / (nine_tau * t + square)


def relax(f: Populations, rho: Real, vx: Real, vy: Real, rate: Real) -> Populations:
    """BGK. The equilibrium is linear in density, so the rate is applied once, to that."""
    keep = ONE - NINE * rate
    g = equilibrium(rate * rho, vx, vy)
    return (
        keep * f[0] + g[0],
        keep * f[1] + g[1],
        keep * f[2] + g[2],
        keep * f[3] + g[3],
        keep * f[4] + g[4],
        keep * f[5] + g[5],
        keep * f[6] + g[6],
        keep * f[7] + g[7],
        keep * f[8] + g[8],
    )


def collide(f: Populations, constants: Constants) -> Populations:
    """A fluid cell: BGK with Lettuce's eddy viscosity. An engine may overlap these stages across cells."""
    rho, vx, vy, square = stress(f)
    return relax(f, rho, vx, vy, relaxation_rate(square, constants))


def bounce_back(f: Populations) -> Populations:
    """A solid cell: every population turns round."""
    return f[0], f[3], f[4], f[1], f[2], f[7], f[8], f[5], f[6]


def inflow(speed: Real) -> Populations:
    """A cell of the inflow column: the undisturbed wind at density 1."""
    return equilibrium(NINTH, THREE * speed, ZERO)


# What an engine registers with its compiler.
CELL_FUNCTIONS = (moments, equilibrium, stress, relaxation_rate, relax, collide, bounce_back, inflow)
