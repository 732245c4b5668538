"""The correlation between rows that a set of hyperparameters defines."""

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.models import Hyperparameters
from illumap.gp.kernels import KERNELS

JITTER = 1e-8  # the least noise over signal variance, which keeps a factorisation stable
FAR = 1e100  # length scales; the square is still finite


class Prior:
    def __init__(self, hyperparameters: Hyperparameters, centre: Floats) -> None:
        self._h = h = hyperparameters
        self.kernel = KERNELS[h.kernel]
        self._centre = centre
        self._length_scales = np.array(h.length_scales)
        self._mixing = None if h.mixing is None else np.array(h.mixing)

    def scaled(self, x: Floats) -> Floats:
        """Rows in the units in which distances are taken."""
        x = x - self._centre
        with np.errstate(over="ignore", under="ignore"):
            x /= self._length_scales
        x.clip(-FAR, FAR, out=x)
        return x if self._mixing is None else (x @ self._mixing).clip(-FAR, FAR)

    def unscaled_slope(self, slopes: Floats) -> Floats:
        return (slopes if self._mixing is None else slopes @ self._mixing.T) / self._length_scales

    def correlation(self, a: Floats, b: Floats) -> Floats:
        """(n, m) between scaled rows."""
        return self.kernel.correlation(self.kernel.distances(a, b))

    def nuggets(self, rows: int, noise: Floats | None) -> Floats:
        """Each row's noise over the signal's variance. `noise` is given by row, or else the hyperparameter."""
        h = self._h
        return np.full(rows, h.noise / h.variance) if noise is None else noise / h.variance + JITTER
