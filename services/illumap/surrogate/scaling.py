"""Data in units in which one set of priors and bounds suits every fit."""

from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.models import NO_EFFECT, Hyperparameters, Kernel
from illumap.gp.kernels import KERNELS
from illumap.surrogate.likelihood import Target


class Standard(NamedTuple):
    x: Floats
    """Centred, and with a mean squared distance of 2 between rows."""
    target: Target
    x_scale: Floats
    y_scale: float
    y_centre: float

    def typical(self, kernel: Kernel) -> float:
        """A length scale at which rows are about one apart."""
        return 1.0 if KERNELS[kernel].power == 2 else float(np.sqrt(self.x.shape[1]))

    def hyperparameters(
        self, kernel: Kernel, lengths: Floats, nugget: float, mean: float, variance: float
    ) -> Hyperparameters:
        """In the data's units."""
        noise = nugget * variance if self.target.noise is None else self.target.noise.mean()
        return Hyperparameters(
            kernel=kernel,
            length_scales=np.minimum(lengths * self.x_scale, NO_EFFECT).tolist(),
            variance=variance * self.y_scale**2,
            noise=noise * self.y_scale**2,
            mean=self.y_centre + mean * self.y_scale,
        )


def standardise(x: Floats, target: Target, *, by_range: bool = False) -> Standard:
    y, mean, noise = target
    x_scale = scale(x, by_range=by_range) * np.sqrt(x.shape[1])
    y_scale, y_centre = float(scale(y)), float(y.mean())
    # A given mean or noise that dwarfs the targets' own spread sets the scale, or its square could overflow.
    given = [0 if mean is None else abs(mean - y_centre), 0 if noise is None else np.sqrt(noise.max())]
    y_scale = max(y_scale, 1e-3 * float(max(given)))
    target = Target(
        (y - y_centre) / y_scale,
        None if mean is None else (mean - y_centre) / y_scale,
        None if noise is None else noise / y_scale**2,
    )
    x = x - x.mean(axis=0)
    x /= x_scale
    return Standard(x, target, x_scale, y_scale, y_centre)


def scale(values: Floats, *, by_range: bool = False) -> Floats:
    """Each column's standard deviation, or that of an even spread over its range.

    For a constant column it is its size, or 1 if that is 0.
    """
    high, low = values.max(axis=0), values.min(axis=0)
    size, extent = np.maximum(high, -low), high - low
    spread = extent / np.sqrt(12) if by_range else values.std(axis=0)
    return np.where(extent > 1e-140, spread, np.where(size > 1e-140, size, 1))
