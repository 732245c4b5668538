"""Open flows on the CPU."""

import numpy as np

from illumap.simd.compiler import WIDTH

from .. import cumulant
from ..nest import NEIGHBOURS, RIM, OpenFlow, Snapshot
from ..walls import OPPOSITE, Ints
from .layout import Strips, aligned_zeros, block_of, slots
from .nested_sweep import Links, Seam, advance
from .sampling import measure


class OpenLattice:
    """One open flow's populations: `f` has a field for each grid, the finest first."""

    def __init__(self, flow: OpenFlow) -> None:
        self.flow, self.step = flow, 0
        self.nx, ny = flow.grid
        self.strips = Strips(ny)
        start = np.array(cumulant.populations(tuple(flow.start), 1))
        finest = self.strips.pack(start)
        self.f = aligned_zeros(flow.levels, *finest.shape)
        self.f[:] = flow.wind[:, None]
        self.f[0] += finest - self.strips.pack(np.broadcast_to(flow.wind[:, None, None], start.shape))
        self.u, self.keep = self.strips.pack(flow.start[1:3]), self.strips.pack([flow.keep])
        constants, eddies = flow.viscosities()
        self.viscosities = constants, aligned_zeros(flow.levels, *self.keep.shape)
        self.viscosities[1][:] = [self.strips.pack([grid]) for grid in eddies]
        self.block = block_of(finest)
        self.route = self.strips.route(self.block)
        self.links, self.seam = self._links(), self._seam()

    def advance(self, steps: int) -> Snapshot:
        flow, f, strips = self.flow, self.f, self.strips
        flow.check(steps)
        order = self.route, strips.seams, self.block, self.nx, flow.stride
        sponge = self.keep, tuple(flow.wind)
        advance(f, f.reshape(len(f), -1), order, self.links, self.seam, sponge, self.viscosities, steps)
        self.step += steps
        densities = measure(f[0], self.u, 0, 0, self.nx)[2:]
        return flow.snapshot(self.step, strips.unpack(self.u), self.links.sent + self.links.back, densities)

    def _links(self) -> Links:
        walls = self.flow.walls
        at, offsets = self.strips.places(walls.cell), np.array([slots(self.f[0], odd) for odd in (False, True)])
        ahead, behind = (_index(at + offsets[:, each]) for each in (walls.direction, OPPOSITE[walls.direction]))
        first = np.searchsorted(walls.cell[:, 0], np.arange(self.nx + 1))
        back = self.f[0].reshape(-1)[behind[0]]
        weight, push = np.array([walls.weight, walls.push], np.float32)
        return Links(first, ahead, behind, weight, push, back, np.zeros_like(back))

    def _seam(self) -> Seam:
        rim, under, places = self.flow.overlap(0), self.flow.overlap(RIM // 2), self.strips.places
        read, stencils = np.unique(places(rim.coarse[:, None] + NEIGHBOURS), return_inverse=True)
        vectors, lanes = np.divmod(stencils.reshape(-1, len(NEIGHBOURS)), WIDTH)
        indices = places(under.coarse), places(under.fine), read, 5 * WIDTH * vectors + lanes, places(rim.fine)
        return Seam(*map(_by_vectors, indices), aligned_zeros(5 * (len(read) + WIDTH)))  # type: ignore[call-arg]


def _by_vectors(places: Ints) -> np.ndarray:
    """(n, ...) as (vectors, ..., lanes). The last vector is filled up with cells that have had their turn."""
    filled = np.resize(places, (-(-len(places) // WIDTH), WIDTH, *places.shape[1:]))
    return _index(np.moveaxis(filled, 1, -1))


def _index(places: Ints) -> np.ndarray:
    """Unsigned, so that Numba need not test for an index from the end."""
    return np.ascontiguousarray(places, np.uint32)
