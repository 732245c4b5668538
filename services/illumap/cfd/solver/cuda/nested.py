"""Open flows on a GPU. Each has a stream of its own, so those of several threads share the card."""

import math

import numpy as np
from numpy.typing import NDArray

from .. import cumulant
from ..nest import RIM, OpenFlow, Snapshot
from .batch import Mirror
from .card import current_card, memory_errors
from .compiler import cuda
from .layout import Q
from .nested_kernels import Tile, advancer, reader

TILE = Tile()
MAX_PERIODS = 64  # of a launch, so that it tries no display driver's patience


class OpenLattice:
    """One open flow's populations. Without the memory for them, it raises `MemoryError`. Use it from one thread."""

    def __init__(self, flow: OpenFlow) -> None:
        self.flow, self.step, self.plane = flow, 0, flow.keep.size
        ny, walls = flow.grid[1], flow.walls
        seam = np.concatenate([flow.overlap(first).fine[:, 0] // 2 for first in (0, RIM // 2)]) @ (ny, 1)
        programme = _programme(flow, TILE, len(seam))
        self.tasks = len(programme)

        # A cell beside a wall has nine pairs of weight and push. A negative weight means an open link.
        cells, row = np.unique(walls.cell @ (ny, 1), return_inverse=True)
        rows, links = np.full(self.plane, -1), np.full((len(cells) * Q, 2), -1.0)
        rows[cells], self.links = Q * np.arange(len(cells)), Q * row + walls.direction
        links[self.links] = np.column_stack([walls.weight, walls.push])

        f = np.empty((flow.levels, 2, Q, self.plane), np.float32)
        f[:] = flow.wind[:, None]
        f[0] = np.reshape(cumulant.populations(tuple(flow.start), 1), (Q, -1))
        sizes = [*flow.grid, *flow.corner, flow.levels - 1, len(seam)]
        whole = np.concatenate([sizes, programme, rows, seam], axis=None, dtype=np.int32)
        real = np.concatenate([flow.keep, flow.wind, *flow.viscosities(), links], axis=None, dtype=np.float32)
        with memory_errors():
            widest = np.unique(programme[:, 0], return_counts=True)[1].max()
            self.blocks = min(current_card().multiprocessors, int(widest))
            self.kernels = advancer(TILE), reader(TILE.threads)
            for kernel in self.kernels:
                kernel.load()
            self.stream = cuda.stream()
            self.arrays = [cuda.to_device(a, self.stream) for a in (f.ravel(), np.zeros(2, np.int32), whole, real)]
            self.out = Mirror(self.stream, (1, 3 * self.plane + len(links)), np.float32)
            self.stream.synchronize()

    def advance(self, steps: int) -> Snapshot:
        flow, period = self.flow, 2**self.flow.levels
        flow.check(steps)
        for done in range(0, steps, MAX_PERIODS * period):
            self._launch(min(MAX_PERIODS, (steps - done) // period))
        self.out.download(0, 1)
        self.stream.synchronize()
        fields, exchanged = np.split(np.asarray(self.out.host[0]), [3 * self.plane])
        density, velocity = fields[: self.plane], fields[self.plane :].reshape(2, *flow.grid).copy()
        return flow.snapshot(self.step, velocity, exchanged[self.links], (density.min(), density.max()))

    def _launch(self, periods: int) -> None:
        (advance, read), period, half = self.kernels, 2**self.flow.levels, self.tasks // 2
        end = (self.step // period % 2 + periods) * half
        self.step += periods * period
        advance.launch(self.blocks, self.stream, *self.arrays, self.out.device, self.tasks, end)
        lattice = self.step // self.flow.stride % 2
        read.launch(self.blocks, self.stream, *self.arrays[:2], self.out.device, lattice, self.plane, end % self.tasks)


def _programme(flow: OpenFlow, tile: Tile, seam: int) -> NDArray[np.int64]:
    """The tasks of two of the coarsest grid's turns, after which every grid is back in its first lattice."""
    tiles = math.prod(math.ceil(size / core) for size, core in zip(flow.grid, tile.core, strict=True))
    lattices, rows = list(range(0, 2 * flow.levels, 2)), list[tuple[int, ...]]()
    for step in range(flow.stride, 2 * 2**flow.levels + 1, flow.stride):
        due, first = [level for level in range(flow.levels) if step % (2 << level) == 0], len(rows)
        for level in due:
            rows += [(first, 2 if level else flow.stride, part, lattices[level], 0, level) for part in range(tiles)]
            lattices[level] ^= 1
        first, parts = len(rows), range(math.ceil(seam / tile.threads))
        rows += [(first, 0, part, lattices[level], lattices[level - 1], level) for level in due[1:] for part in parts]
    return np.array(rows)
