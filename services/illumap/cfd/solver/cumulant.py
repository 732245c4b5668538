"""What happens in one cell of an open flow: collision, walls, and the way between two grids.

Like `physics.py`, this is plain float32 arithmetic that each engine compiles for its own kind of number.

The collision relaxes the two shear cumulants and sets all higher ones, and the trace, to equilibrium (Geier,
Schönherr, Pasquali and Krafczyk 2015, with those rates at 1). So five numbers are a cell's whole state, nothing
is left to ring from cell to cell, and a bulk viscosity damps sound.
"""

import math

import numpy as np

from .physics import HALF, ONE, QUARTER, SIXTH, Populations, Real

State = tuple[Real, ...]  # ρ, ux, uy, and out of equilibrium (Πxx - Πyy)/2ρ and Πxy/ρ
Viscosity = tuple[Real, Real]  # from `viscosity_of`

EIGHTH = np.float32(1 / 8)


def sums(f: Populations) -> State:
    """The sums of f times 1, x, y, xx - yy and xy, and 1/ρ."""
    rest, e, n, w, s, ne, nw, sw, se = f
    rising, falling, up, down = ne + sw, nw + se, ne - sw, se - nw
    along, across = e + w, n + s
    rho = (rising + falling) + (rest + (along + across))
    return rho, (e - w) + (up + down), (n - s) + (up - down), along - across, rising - falling, ONE / rho


def state_of(m: State) -> State:
    rho, jx, jy, stretch, shear, volume = m
    ux, uy = jx * volume, jy * volume
    return rho, ux, uy, ((stretch - jx * ux) + jy * uy) * (HALF * volume), (shear - jx * uy) * volume


def viscosity_of(tau: Real, mixing: Real) -> Viscosity:
    """What `relaxation_time` needs, given the mixing length C in cells. This one runs on the host."""
    return np.float32(tau / 2), np.float32(9 * mixing**2)


def relaxation_time(state: State, viscosity: Viscosity) -> Real:
    """Smagorinsky's τ = τ0 + 3C²|S|, solved for the τ that is in |S| = √(2 S:S) = 3 √(stretch² + shear²)/τ."""
    half_tau, weight = viscosity
    stretch, shear = state[3], state[4]
    return half_tau + math.sqrt(weight * math.sqrt(stretch * stretch + shear * shear) + half_tau * half_tau)


def remaining(tau: Real) -> Real:
    """The share of the stress that a collision leaves."""
    return ONE - ONE / tau


def populations(state: State, scale: Real) -> Populations:
    """Those of a state with its stress times `scale`: a factor in x times one in y, and the same for Πxy."""
    rho, ux, uy, stretch, shear = state
    half_x, half_y, stretch, shear = HALF * ux, HALF * uy, (HALF * scale) * stretch, (rho * scale) * shear
    xx, yy = half_x * ux + (SIXTH + stretch), half_y * uy + (SIXTH - stretch)
    east, west, north, south = rho * (xx + half_x), rho * (xx - half_x), yy + half_y, yy - half_y
    middle, level = (rho - east) - west, ONE - (yy + yy)
    to_east, to_west, to_north, to_south = shear * (ux + HALF), shear * (ux - HALF), uy + HALF, uy - HALF
    from_middle, from_level = to_east + to_west, uy + uy
    return (
        middle * level + from_middle * from_level,
        east * level - to_east * from_level,
        middle * north - from_middle * to_north,
        west * level - to_west * from_level,
        middle * south - from_middle * to_south,
        east * north + to_east * to_north,
        west * north + to_west * to_north,
        west * south + to_west * to_south,
        east * south + to_east * to_south,
    )


def relaxed(f: Populations, viscosity: Viscosity) -> Populations:
    """The whole collision. An engine may overlap these stages across cells."""
    state = state_of(sums(f))
    return populations(state, remaining(relaxation_time(state, viscosity)))


def rebound(arrived: Real, leaving: Real, receding: Real, weight: Real, push: Real) -> Real:
    """What comes back from a wall, by the single-node interpolation of Geier and others (2015).

    `arrived` and `leaving` head for the wall, before and after the collision, and `receding` leaves the other way.
    `weight` is q/(1 + q) for a wall at the share q of the link. It lies in [0, ½], so this is a mean, and stable.
    """
    return arrived + weight * ((leaving + receding) - (arrived + arrived)) + push


def absorbed(f: Real, wind: Real, keep: Real) -> Real:
    """One population in the sponge."""
    return wind + keep * (f - wind)


def _mean(a: Real, b: Real, c: Real, d: Real) -> Real:
    return QUARTER * ((a + b) + (c + d))


def merged(a: Populations, b: Populations, c: Populations, d: Populations, scale: Real) -> Populations:
    """A coarse cell, from its four fine ones. `scale` is the coarse grid's stress over the fine one's."""
    mean = (
        _mean(a[0], b[0], c[0], d[0]),
        _mean(a[1], b[1], c[1], d[1]),
        _mean(a[2], b[2], c[2], d[2]),
        _mean(a[3], b[3], c[3], d[3]),
        _mean(a[4], b[4], c[4], d[4]),
        _mean(a[5], b[5], c[5], d[5]),
        _mean(a[6], b[6], c[6], d[6]),
        _mean(a[7], b[7], c[7], d[7]),
        _mean(a[8], b[8], c[8], d[8]),
    )
    return populations(state_of(sums(mean)), scale)


def shifted(state: State, behind: State, ahead: State) -> State:
    """A coarse cell's state a quarter of a cell towards one neighbour, where two of its fine cells lie."""
    return (
        state[0] + EIGHTH * (ahead[0] - behind[0]),
        state[1] + EIGHTH * (ahead[1] - behind[1]),
        state[2] + EIGHTH * (ahead[2] - behind[2]),
        state[3] + EIGHTH * (ahead[3] - behind[3]),
        state[4] + EIGHTH * (ahead[4] - behind[4]),
    )


# What an engine registers with its compiler.
CELL_FUNCTIONS = (
    *(sums, state_of, relaxation_time, remaining, populations, relaxed),
    *(rebound, absorbed, _mean, merged, shifted),
)
