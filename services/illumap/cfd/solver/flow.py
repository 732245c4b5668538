"""What is simulated. Everything is in lattice units."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

THESIS_GRID = (300, 200)
THESIS_BODY = np.s_[43:107, 68:132]
THESIS_WIDTH = 64
THESIS_SPEED = 0.075 / math.sqrt(3)
THESIS_REYNOLDS = 10_000
THESIS_INTERVAL = 50


@dataclass(frozen=True, eq=False)
class Flow:
    """Wind along +x past solid cells, on a grid that wraps both ways and is reset to the wind at x = 0."""

    solid: NDArray[np.bool_]  # (nx, ny)
    speed: float
    tau: float  # relaxation time without eddy viscosity
    steps: int
    interval: int = THESIS_INTERVAL  # steps between samples
    smagorinsky: float = 0.2
    perturbation: float = 0.1  # root mean square of the start's eddies, as a share of `speed`
    seed: int = 0

    def __post_init__(self) -> None:
        if self.solid.dtype != np.bool_ or self.solid.ndim != 2 or min(self.solid.shape) < 3:
            raise ValueError("solid must be a two-dimensional boolean array of at least 3 x 3 cells")
        if self.solid[0].any():
            raise ValueError("solid must leave the inflow column, x = 0, free")
        if not self.tau > 0.5:
            raise ValueError(f"tau must exceed 0.5 for a positive viscosity, not {self.tau}")
        if not self.smagorinsky > 0:
            raise ValueError(f"smagorinsky must be positive, not {self.smagorinsky}")
        # Streaming in place returns the populations to their own cells on every second step.
        if self.interval < 2 or self.interval % 2:
            raise ValueError(f"interval must be a positive even number, not {self.interval}")
        if self.steps < self.interval or self.steps % self.interval:
            raise ValueError(f"steps must be a positive multiple of {self.interval}, not {self.steps}")

    def start_velocity(self) -> NDArray[np.float32]:
        """The wind plus a few long seeded waves, at rest in solid cells: (2, nx, ny).

        Long waves break the wake's symmetry at once, where noise from cell to cell would only make sound.
        """
        nx, ny = self.solid.shape
        rng = np.random.default_rng(self.seed)
        modes = [(m, n) for m in (1, 2, 3) for n in (-1, 0, 1)]
        amplitude = self.perturbation * self.speed * math.sqrt(2 / len(modes))
        velocity = np.zeros((2, nx, ny))
        velocity[0] = self.speed
        for m, n in modes:
            kx, ky = 2 * math.pi * m / nx, 2 * math.pi * n / ny
            along = np.exp(1j * (kx * np.arange(nx) + rng.uniform(0, 2 * math.pi)))
            wave = np.outer(along * amplitude / math.hypot(kx, ky), np.exp(1j * ky * np.arange(ny))).real
            # At right angles to the wave vector, so free of divergence.
            velocity[0] -= ky * wave
            velocity[1] += kx * wave
        velocity[:, self.solid] = 0
        return velocity.astype(np.float32)


def thesis_flow(mask: NDArray[np.bool_], *, steps: int) -> Flow:
    """The `thesis` preset around a 64 x 64 mask whose row index runs with the wind."""
    if np.shape(mask) != (THESIS_WIDTH, THESIS_WIDTH):
        raise ValueError(f"mask must have {THESIS_WIDTH} x {THESIS_WIDTH} cells, not {np.shape(mask)}")
    solid = np.zeros(THESIS_GRID, np.bool_)
    solid[THESIS_BODY] = mask
    viscosity = THESIS_SPEED * THESIS_WIDTH / THESIS_REYNOLDS
    return Flow(solid=solid, speed=THESIS_SPEED, tau=0.5 + 3 * viscosity, steps=steps)
