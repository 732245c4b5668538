"""The CPU engine: vectorised Numba kernels."""

import math
from collections.abc import Callable

import numpy as np

from .. import physics
from ..flow import Flow
from ..run import Reading, Run, record
from .layout import Floats, Strips
from .sampling import enstrophy, measure
from .sweep import FLUID, INFLOW, MIXED, sweep

BLOCK_BYTES = 200_000


class CpuLattice:
    def __init__(self, flow: Flow) -> None:
        self.nx, ny = flow.solid.shape
        self.strips = Strips(ny)
        start = flow.start_velocity()
        self.f = self.strips.pack(np.array(physics.equilibrium(physics.NINTH, *start)))
        self.u = self.strips.pack(start)
        self.solid = self.strips.pack(-flow.solid[None].astype(np.int8))
        self.weights = self.strips.original.astype(np.float32)
        # The inflow column is there twice, as x = 0 and as the outlet x = nx, so no sweep wraps in x.
        mixed = flow.solid[1:].any(axis=1)
        self.kinds = np.array([INFLOW, *np.where(mixed, MIXED, FLUID), INFLOW], np.uint8)
        self.speed = np.float32(flow.speed)
        self.constants = physics.eddy_constants(flow.tau, flow.smagorinsky)
        self.block = max(2, BLOCK_BYTES // self.f[0].nbytes)

    def advance(self, steps: int) -> Reading:
        f, seams = self.f, self.strips.seams
        span = (0, 0, self.nx + 1, 0)
        sweep(f, self.solid, self.kinds, seams, self.speed, self.constants, steps, self.block, span)
        u_max, square, lowest, highest = measure(f, self.u, self.nx, 0, self.nx)
        total = enstrophy(self.u, self.nx, self.weights, seams)
        return Reading(u_max, total, math.sqrt(abs(square)), lowest, highest)

    def velocity(self) -> Floats:
        return self.strips.unpack(self.u)


def simulate(flow: Flow, *, on_progress: Callable[[int], None] | None = None) -> Run:
    """Run a flow, or raise `Diverged`. `on_progress` gets the steps done, and may raise to cancel."""
    return record(flow, CpuLattice(flow), on_progress)
