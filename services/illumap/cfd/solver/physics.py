"""What happens in one cell: collision and boundaries.

These are plain float32 arithmetic with no arrays, branches or decorators, so each engine compiles the same
source for its own kind of number: a scalar on a GPU, a vector register on a CPU. NumPy arrays work too.

Populations are a tuple in the order rest, E, N, W, S, NE, NW, SW, SE, with east along +x.
"""

from typing import Any

import numpy as np

Real = Any  # float32, or many of them side by side
Populations = tuple[Real, ...]

# A Python float would turn the arithmetic into float64.
ZERO, ONE, TWO, THREE, FOUR, NINE = (np.float32(n) for n in (0, 1, 2, 3, 4, 9))
HALF, THIRD, QUARTER, SIXTH, NINTH = (np.float32(1 / n) for n in (2, 3, 4, 6, 9))


def moments(f: Populations) -> tuple[Real, Real, Real, Real, Real, Real]:
    """Density, momentum (x, y) and momentum flux (xx, yy, xy)."""
    rest, e, n, w, s, ne, nw, sw, se = f
    rising, falling = ne + sw, se + nw
    to_ne, to_se = ne - sw, se - nw
    diagonal, vertical = rising + falling, n + s
    pxx = (e + w) + diagonal
    jx, jy = (e - w) + (to_ne + to_se), (n - s) + (to_ne - to_se)
    return (rest + vertical) + pxx, jx, jy, pxx, vertical + diagonal, rising - falling


def equilibrium(ninth: Real, ux: Real, uy: Real) -> Populations:
    """The quadratic equilibrium, given a ninth of the density."""
    third = ninth * THREE
    jx, jy = third * ux, third * uy
    xx, yy = jx * ux, jy * uy
    trace = xx + yy
    base = ninth - HALF * trace
    along, across = base + THREE * HALF * xx, base + THREE * HALF * yy
    diagonal, shear = QUARTER * (ninth + trace), jx * uy
    rising, falling = diagonal + THREE * QUARTER * shear, diagonal - THREE * QUARTER * shear
    to_ne, to_se = QUARTER * (jx + jy), QUARTER * (jx - jy)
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
    """Density, velocity (x, y), and Π:Π/ρ² of the momentum flux Π that is out of equilibrium."""
    rho, jx, jy, pxx, pyy, pxy = moments(f)
    volume = ONE / rho
    ux, uy = jx * volume, jy * volume
    xx = (pxx - jx * ux) * volume - THIRD
    yy = (pyy - jy * uy) * volume - THIRD
    xy = (pxy - jx * uy) * volume
    return rho, ux, uy, xx * xx + yy * yy + (xy + xy) * xy


def eddy_constants(tau: float, smagorinsky: float) -> tuple[Real, ...]:
    """What `relaxation_rate` needs of a flow. This one runs on the host."""
    k = 27 / 4 * smagorinsky**2
    return np.float32(tau), np.float32(k / tau**2), np.float32(k)


def relaxation_rate(square: Real, constants: tuple[Real, ...]) -> Real:
    """1/τ after two passes of τ = τ0 + k Π:Π/(ρτ)² from τ0, written over one denominator."""
    tau, slope, k = constants
    first = tau + slope * square
    first = first * first
    return first / (tau * first + k * square)


def relax(f: Populations, rho: Real, ux: Real, uy: Real, rate: Real) -> Populations:
    """BGK. The equilibrium is linear in density, so the rate is applied once, to that."""
    keep = ONE - rate
    g = equilibrium(rate * rho * NINTH, ux, uy)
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


def collide(f: Populations, constants: tuple[Real, ...]) -> Populations:
    """A fluid cell: BGK with Lettuce's eddy viscosity."""
    rho, ux, uy, square = stress(f)
    return relax(f, rho, ux, uy, relaxation_rate(square, constants))


def bounce_back(f: Populations) -> Populations:
    """A solid cell: every population turns round."""
    return f[0], f[3], f[4], f[1], f[2], f[7], f[8], f[5], f[6]


def inflow(speed: Real) -> Populations:
    """A cell of the inflow column: the undisturbed wind at density 1."""
    return equilibrium(NINTH, speed, ZERO)


# What an engine registers with its compiler.
CELL_FUNCTIONS = (moments, equilibrium, stress, relaxation_rate, relax, collide, bounce_back, inflow)
