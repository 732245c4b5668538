"""An open flow's time steps: the collision of whole columns, and walls and rims cell by cell."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from illumap.simd.compiler import WIDTH, inline, kernel
from illumap.simd.vector import align_stack, gather, load, load_each, scatter, store, store_each

from .. import cumulant
from ..cumulant import (
    absorbed,
    merged,
    populations,
    rebound,
    relaxation_time,
    remaining,
    shifted,
    state_of,
    sums,
)
from ..physics import ONE, Populations, bounce_back
from .layout import AHEAD, CELL, Floats, Offsets, Route, column, slots, wrap
from .sweep import traverse

for function in cumulant.CELL_FUNCTIONS:
    inline(function)

Places = NDArray[np.uint32]  # in a flat field
STATE = tuple(range(0, 5 * WIDTH, WIDTH))


class Links(NamedTuple):
    first: NDArray[np.int64]  # each column's first link
    ahead: Places  # (2, links): where, on even and odd steps, the population arrives that heads for the wall
    behind: Places  # the same for the one that comes from the wall
    weight: Floats
    push: Floats
    back: Floats  # the rebound, until the next step
    sent: Floats


class Seam(NamedTuple):
    under: Places  # coarse cells that are taken from the finer grid
    over: Places  # (under, 4)
    read: Places  # coarse cells that the finer grid's rim is made from
    stencils: Places  # (n, 5), among those
    rim: Places  # (n, 4)
    states: Floats  # of the cells that are read


@inline
def _collide(
    f: Floats, route: Route, low: int, high: int, offsets: Offsets, viscosity: tuple[np.float32, Floats]
) -> None:
    """`cumulant.relaxed` on whole columns. Its roots and divisions take long, so four vectors are under way."""
    (half_tau, eddies), start = viscosity, column(f, low)
    at = column(eddies, low)
    state = state_of(sums(load_each(f, start, offsets)))
    scale = remaining(relaxation_time(state, (half_tau, load(eddies, at))))
    second = state_of(sums(load_each(f, start + route[1] * CELL, offsets)))
    tau = relaxation_time(second, (half_tau, load(eddies, at + route[1] * WIDTH)))
    third = sums(load_each(f, start + route[2] * CELL, offsets))
    for j in range((high - low) * (f.shape[1] - 1)):
        store_each(f, start + route[j] * CELL, bounce_back(offsets), populations(state, scale))
        state, scale = second, remaining(tau)
        second = state_of(third)
        tau = relaxation_time(second, (half_tau, load(eddies, at + route[j + 2] * WIDTH)))
        third = sums(load_each(f, start + route[j + AHEAD] * CELL, offsets))


@inline
def _return(flat: Floats, links: Links, first: Any, end: Any, odd: bool) -> None:
    """In place of what came through a wall, what came back from it."""
    behind = links.behind[int(odd)]
    for link in range(np.uint32(first), np.uint32(end)):
        flat[behind[link]] = links.back[link]


@inline
def _step(grid: Any, low: int, high: int, odd: bool) -> None:
    f, flat, route, seams, links, walled, viscosity = grid
    if low >= high:
        return
    first, end = np.uint32(links.first[low] * walled), np.uint32(links.first[high] * walled)
    offsets, ahead, behind, back = slots(f, odd), links.ahead[int(odd)], links.behind[int(odd)], links.back
    _return(flat, links, first, end, odd)
    for link in range(first, end):
        back[link] = flat[ahead[link]]
    _collide(f, route, low, high, offsets, viscosity)
    for link in range(first, end):
        links.sent[link] = sent = flat[behind[link]]
        back[link] = rebound(back[link], sent, flat[ahead[link]], links.weight[link], links.push[link])
    for x in range(low, high):
        wrap(f, column(f, x), offsets, seams)


@inline
def _exchange(fine: Floats, coarse: Floats, seam: Seam, scale: np.float32) -> None:
    under, over, read, stencils, rim, states = seam
    for at in range(0, under.size, WIDTH):
        a, b = gather(fine, over, 4 * at, 9), gather(fine, over, 4 * at + WIDTH, 9)
        c, d = gather(fine, over, 4 * at + 2 * WIDTH, 9), gather(fine, over, 4 * at + 3 * WIDTH, 9)
        scatter(coarse, under, at, merged(a, b, c, d, scale))
    for at in range(0, read.size, WIDTH):
        store_each(states, 5 * at, STATE, state_of(sums(gather(coarse, read, at, 9))))
    scale = ONE / scale
    for at in range(0, rim.size // 4, WIDTH):
        here, first = gather(states, stencils, 5 * at, 5), 5 * at + WIDTH
        west, east = gather(states, stencils, first, 5), gather(states, stencils, first + WIDTH, 5)
        south, north = gather(states, stencils, first + 2 * WIDTH, 5), gather(states, stencils, first + 3 * WIDTH, 5)
        for child in range(4):
            state = shifted(here, east, west) if child < 2 else shifted(here, west, east)
            state = shifted(state, south, north) if child % 2 else shifted(state, north, south)
            scatter(fine, rim, 4 * at + child * WIDTH, populations(state, scale))


@inline
def _absorb(f: Floats, keep: Floats, wind: Populations, nx: int) -> None:
    for x in range(nx):
        for j in range(f.shape[1] - 1):
            share = load(keep, column(keep, x) + j * WIDTH)
            for q in range(9):
                at = column(f, x) + j * CELL + q * WIDTH
                store(f, at, absorbed(load(f, at), wind[q], share))


@kernel
def advance(
    f: Floats,
    flat: Floats,
    order: tuple[Route, Floats, int, int, int],
    links: Links,
    seam: Seam,
    sponge: tuple[Floats, Populations],
    viscosities: tuple[Floats, Floats],
    steps: int,
) -> None:
    """Take the finest grid through `steps`, and the others through the same time. `flat` is `f` as (grids, floats)."""
    align_stack()
    constants, eddies = viscosities
    (route, seams, block, nx, stride), levels = order, len(f)
    for step in range(stride, steps + 1, stride):
        for level in range(levels):
            if step % (2 << level):
                break
            grid = f[level], flat[level], route, seams, links, level == 0, (constants[level, 0], eddies[level])
            traverse(_step, grid, 2 if level else stride, block, (0, 0, nx, 0))
            if level == 0:
                _return(flat[0], links, 0, links.first[nx], False)
            if level == levels - 1:
                _absorb(f[level], *sponge, nx)
            if level:
                _exchange(flat[level - 1], flat[level], seam, constants[level, 1])
