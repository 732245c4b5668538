"""A Gaussian process conditioned on data (Rasmussen and Williams 2006, algorithm 2.1)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cho_solve, cholesky, lapack

from illumap.arrays import Floats
from illumap.contracts.models import Hyperparameters
from illumap.gp.kernels import KERNELS, squared_distances

BLOCK = 2**18  # kernel entries at a time: stays in cache, and bounds the memory of a large query
SINGLE_PRECISION_NUGGET = 1e-4  # above this share of noise, rounding to 32 bits is lost in the noise


class Normal(NamedTuple):
    mean: Floats
    variance: Floats
    """Of the underlying function. Add the noise for that of a new observation."""


class Posterior:
    def __init__(self, hyperparameters: Hyperparameters, x: Floats, y: Floats) -> None:
        self.hyperparameters = h = hyperparameters
        self._kernel = KERNELS[h.kernel]
        self._centre = x.mean(axis=0)
        self._length_scales = np.array(h.length_scales)
        self._mixing = None if h.mixing is None else np.array(h.mixing)
        self._x = self._scaled(x)
        correlation = self._correlation(x)
        np.fill_diagonal(correlation, 1 + h.noise / h.variance)
        self._factor = cholesky(correlation.T, lower=True, overwrite_a=True, check_finite=False)
        self._weights = cho_solve((self._factor, True), y - h.mean, check_finite=False)

    def mean(self, x: Floats) -> Floats:
        """(m,) at inputs x (m, d). Far cheaper than `predict`."""
        parts = [self._correlation(block) @ self._weights for block in self._blocks(x)]
        return self.hyperparameters.mean + np.concatenate(parts)

    def slope(self, x: Floats) -> Floats:
        """(m, d): the gradient of the mean."""
        parts = []
        for block in map(self._scaled, self._blocks(x)):
            pulls = self._kernel.slope(squared_distances(block, self._x))
            pulls *= self._weights
            parts.append(2 * (pulls.sum(axis=1, keepdims=True) * block - pulls @ self._x))
        slopes = np.concatenate(parts)
        return (slopes if self._mixing is None else slopes @ self._mixing.T) / self._length_scales

    def predict(self, x: Floats, *, rough: bool = False) -> Normal:
        """A `rough` prediction can be twice as fast, and gives a new observation's standard deviation to 1%."""
        h = self.hyperparameters
        single = rough and h.noise > SINGLE_PRECISION_NUGGET * h.variance
        multiply, inverse = (blas.strmm, self._single_inverse) if single else (blas.dtrmm, self._inverse_factor)
        means, explained = [], []
        for block in self._blocks(x):
            correlation = self._correlation(block)
            means.append(correlation @ self._weights)
            v = multiply(1.0, inverse, correlation.T, lower=True, overwrite_b=True)
            explained.append(np.einsum("ij,ij->j", v, v))
        unexplained = 1 - np.concatenate(explained, dtype=float)
        return Normal(h.mean + np.concatenate(means), h.variance * np.maximum(unexplained, 0))

    @cached_property
    def _inverse_factor(self) -> Floats:
        # Multiplying by the inverse is faster than solving with the factor, most of all for a few rows.
        return lapack.dtrtri(self._factor, lower=True)[0]

    @cached_property
    def _single_inverse(self) -> NDArray[np.float32]:
        # Subnormal products would be very slow.
        return np.asfortranarray(np.where(abs(self._inverse_factor) > 1e-15, self._inverse_factor, 0), np.float32)

    def _correlation(self, x: Floats) -> Floats:
        return self._kernel.correlation(squared_distances(self._scaled(x), self._x))

    def _scaled(self, x: Floats) -> Floats:
        x = (x - self._centre) / self._length_scales
        return x if self._mixing is None else x @ self._mixing

    def _blocks(self, x: Floats) -> list[Floats]:
        rows = max(BLOCK // len(self._x), 64)
        return [x[start : start + rows] for start in range(0, max(len(x), 1), rows)]
