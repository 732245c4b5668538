"""The CPU engine: vectorised Numba kernels."""

import itertools
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from .. import physics
from ..flow import Flow
from ..run import Reading, Run, record
from .layout import Floats, Strips, block_of
from .nested import OpenLattice
from .sampling import enstrophy, measure
from .sweep import sweep

# With less work than this between two meetings, a thread costs about what it gains.
UPDATES_PER_THREAD = 1_000_000

__all__ = ["OpenLattice", "simulate"]

Part = TypeVar("Part")
Result = TypeVar("Result")


class CpuLattice:
    """One flow's populations. `cores` says before each advance how many threads of `pool` it may use."""

    def __init__(self, flow: Flow, pool: Executor | None = None, cores: Callable[[], int] | None = None) -> None:
        self.pool, self.cores = pool, cores
        self.nx, self.ny = flow.solid.shape
        self.strips = Strips(self.ny)
        start = flow.start_velocity()
        self.f = self.strips.pack(physics.equilibrium(physics.NINTH, *(3 * start)))
        self.u = self.strips.pack(start)
        solid = self.strips.pack([-flow.solid.astype(np.int8)])
        self.walls = solid, flow.solid.any(axis=1), physics.inflow(np.float32(flow.speed))
        self.constants = physics.eddy_constants(flow.tau, flow.smagorinsky)
        self.block = block_of(self.f)
        self.route = self.strips.route(self.block)

    def advance(self, steps: int) -> Reading:
        f, u, nx, seams = self.f, self.u, self.nx, self.strips.seams

        def run(span: tuple[int, int, int, int]) -> None:
            sweep(f, self.route, seams, self.walls, self.constants, steps, self.block, span)

        threads = self._threads(steps)
        cuts = [nx * index // threads for index in range(1, threads)]
        # The inflow column is there twice, as x = 0 and as the outlet x = nx, so no sweep wraps in x.
        # Each slab draws back from its cuts by a column a step; then the wedges between them are filled.
        starts, ends = [(0, 0), *((x, 1) for x in cuts)], [*((x, -1) for x in cuts), (nx + 1, 0)]
        self._each(run, [start + end for start, end in zip(starts, ends, strict=True)])
        self._each(run, [(x, -1, x, 1) for x in cuts])

        slabs = list(itertools.pairwise([0, *cuts, nx]))
        u_max, square, lowest, highest = zip(*self._each(lambda s: measure(f, u, nx, *s), slabs), strict=True)
        total = enstrophy(u, nx, self.strips.weights, seams)
        return Reading(max(u_max), total, math.sqrt(max(square)), min(lowest), max(highest))

    def velocity(self) -> Floats:
        return self.strips.unpack(self.u)

    def _threads(self, steps: int) -> int:
        # The wedges on the two sides of a slab must not meet.
        useful = min(self.nx // (2 * steps + 2), self.nx * self.ny * steps // UPDATES_PER_THREAD)
        return max(1, min(useful, self.cores())) if self.cores and useful > 1 else 1

    def _each(self, function: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
        return list(self.pool.map(function, parts) if self.pool and len(parts) > 1 else map(function, parts))


def simulate(
    flow: Flow, *, on_progress: Callable[[int], None] | None = None, cores: Callable[[], int] | None = None
) -> Run:
    """Run a flow, or raise `Diverged`.

    `on_progress` gets the steps done about ten times a second, and may raise to cancel. `cores` is asked
    before each sampling interval how many cores to use, unless the grid is too small to gain from more than
    one. Its answers never change the result.
    """
    # A pool starts no thread until it is given work.
    with ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="solver") as pool:
        return record(flow, CpuLattice(flow, pool, cores), on_progress)
