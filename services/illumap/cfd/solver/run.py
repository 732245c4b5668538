"""What a simulation gives, and the loop that gets it from one lattice."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .flow import Flow

SPEED_OF_SOUND = 1 / math.sqrt(3)
LOWEST_DENSITY, HIGHEST_DENSITY = 0.5, 2.0
PROGRESS_SECONDS = 0.08


class Diverged(Exception):
    """The simulation left the range in which its numbers mean anything."""

    @classmethod
    def at(cls, step: int, fault: str) -> "Diverged":
        return cls(f"The simulation diverged by step {step}: {fault}.")


@dataclass(frozen=True, eq=False)
class Run:
    """A finished simulation, in lattice units."""

    step: NDArray[np.int64]  # (samples,)
    u_max: NDArray[np.float64]  # (samples,)
    enstrophy: NDArray[np.float64]  # (samples,)
    velocity: NDArray[np.float32]  # (2, nx, ny), at the last step


class Reading(NamedTuple):
    """Reductions over the whole grid at one step."""

    u_max: float
    enstrophy: float
    top_speed: float
    lowest_density: float
    highest_density: float

    def fault(self) -> str | None:
        """Why no physical flow gives this reading, if none does."""
        # Maxima may skip a NaN, but the enstrophy is a sum and keeps it.
        if not all(map(math.isfinite, self)):
            return "the flow has non-finite values"
        if self.top_speed > SPEED_OF_SOUND:
            return f"a speed of {self.top_speed:.3g} exceeds that of sound, {SPEED_OF_SOUND:.3g}"
        for density in (self.lowest_density, self.highest_density):
            if not LOWEST_DENSITY <= density <= HIGHEST_DENSITY:
                return f"a density of {density:.3g} is outside {LOWEST_DENSITY} to {HIGHEST_DENSITY}"
        return None

    def check(self, step: int) -> None:
        if fault := self.fault():
            raise Diverged.at(step, fault)


class Lattice(Protocol):
    """An engine's state of one flow."""

    def advance(self, steps: int) -> Reading:
        """Take an even number of steps, then read the grid."""

    def velocity(self) -> NDArray[np.float32]:
        """The field of the last reading: (2, nx, ny)."""


def sample_steps(flow: Flow) -> NDArray[np.int64]:
    return np.arange(flow.interval, flow.steps + 1, flow.interval, dtype=np.int64)


def record(flow: Flow, lattice: Lattice, on_progress: Callable[[int], None] | None) -> Run:
    """Take a lattice from the flow's start to its last step. Whatever `on_progress` raises ends the run."""
    steps = sample_steps(flow)
    u_max, enstrophy = np.empty((2, len(steps)))
    reported = -math.inf
    for index, step in enumerate(steps.tolist()):
        reading = lattice.advance(flow.interval)
        reading.check(step)
        u_max[index], enstrophy[index] = reading.u_max, reading.enstrophy
        if on_progress and (step == flow.steps or time.monotonic() - reported >= PROGRESS_SECONDS):
            on_progress(step)
            reported = time.monotonic()
    return Run(step=steps, u_max=u_max, enstrophy=enstrophy, velocity=lattice.velocity())
