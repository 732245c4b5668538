"""The reference engine: the same flow, stepped by Lettuce's own collision, boundaries and streaming."""

from collections.abc import Callable
from typing import Any, Literal

import lettuce
import numpy as np
import torch
from numpy.typing import NDArray

from .flow import Flow
from .run import SPEED_OF_SOUND, Reading, Run, record


class _Channel(lettuce.Flow):
    def __init__(self, flow: Flow, context: lettuce.Context) -> None:
        self.definition = flow
        # With these, Lettuce's physical units are lattice units. The collision gets tau directly.
        units = lettuce.UnitConversion(reynolds_number=1, mach_number=1 / SPEED_OF_SOUND)
        super().__init__(context, list(flow.solid.shape), units, lettuce.D2Q9(), lettuce.QuadraticEquilibrium())

    def initial_pu(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return np.zeros((1, *self.resolution)), self.definition.start_velocity()

    @property
    def post_boundaries(self) -> list[lettuce.Boundary]:
        solid = torch.tensor(self.definition.solid.copy(), device=self.context.device)
        inflow = torch.zeros_like(solid)
        inflow[0] = True
        return [
            lettuce.EquilibriumBoundaryPU(self.context, self, inflow, [self.definition.speed, 0.0]),
            lettuce.BounceBackBoundary(solid),
        ]


class LettuceLattice:
    def __init__(self, flow: Flow, device: str) -> None:
        # Lettuce's native CUDA code has no Smagorinsky collision.
        self.channel = _Channel(flow, lettuce.Context(device, torch.float32, use_native=False))
        collision = lettuce.SmagorinskyCollision(flow.tau, flow.smagorinsky)
        self.simulation = lettuce.Simulation(self.channel, collision, reporter=[])

    def advance(self, steps: int) -> Reading:
        self.simulation(steps)
        rho, (ux, uy) = self.channel.rho(), self.channel.u()
        vorticity = (ux.roll(-1, 1) - ux.roll(1, 1)) / 2 - torch.gradient(uy, dim=0)[0]
        values = ux.max(), vorticity.square().sum(), torch.hypot(ux, uy).max(), rho.min(), rho.max()
        return Reading(*torch.stack(values).tolist())

    def velocity(self) -> NDArray[np.float32]:
        return self.channel.u().contiguous().cpu().numpy()


def simulate(
    flow: Flow, *, on_progress: Callable[[int], None] | None = None, device: Literal["cpu", "cuda"] | None = None
) -> Run:
    """Run a flow, or raise `Diverged`. `on_progress` gets the steps done, and may raise to cancel.

    The device is a GPU by default, where torch has one.
    """
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    return record(flow, LettuceLattice(flow, device), on_progress)
