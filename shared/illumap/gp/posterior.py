"""A Gaussian process conditioned on data (Rasmussen and Williams 2006, algorithm 2.1)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cho_solve, cholesky, lapack

from illumap.arrays import Floats
from illumap.contracts.models import Hyperparameters
from illumap.gp import triangle
from illumap.gp.prior import Prior

BLOCK = 2**18  # kernel entries at a time: stays in cache, and bounds the memory of a large query
SINGLE_PRECISION_NUGGET = 1e-4  # above this share of noise, rounding to 32 bits is lost in the noise


class Normal(NamedTuple):
    mean: Floats
    variance: Floats
    """Of the underlying function. Add the noise for that of a new observation."""


def factor_of(matrix: Floats) -> Floats:
    """The lower Cholesky factor, in the place of a symmetric matrix."""
    return cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)


def inverse_of(factor: Floats) -> Floats:
    # Multiplying by the inverse is faster than solving with the factor, most of all for a few rows.
    return lapack.dtrtri(factor, lower=True)[0]


def blocks_of(x: Floats, others: int) -> list[Floats]:
    """Parts of a query, each to be compared with so many other rows."""
    rows = max(BLOCK // max(others, x.shape[1]), 64)
    return [x[start : start + rows] for start in range(0, max(len(x), 1), rows)]


class Posterior:
    def __init__(
        self,
        hyperparameters: Hyperparameters,
        x: Floats,
        y: Floats,
        noise: Floats | None = None,
        *,
        earlier: "Posterior | None" = None,
    ) -> None:
        """`noise` is each row's variance. An `earlier` posterior on the first of these rows saves most of the work."""
        self.hyperparameters = h = hyperparameters
        self._prior: Prior = earlier._prior if earlier else Prior(h, x.mean(axis=0))
        self._x = self._prior.scaled(x)
        known = len(earlier._x) if earlier else 0
        correlation = self._correlation(x[known:])
        np.fill_diagonal(correlation[:, known:], 1 + self._prior.nuggets(len(x), noise)[known:])
        if earlier is None:
            self._factor = factor_of(correlation)
        else:
            self._extend(earlier, correlation[:, :known], correlation[:, known:])
        self._weights = cho_solve((self._factor, True), y - h.mean, check_finite=False)

    def mean(self, x: Floats) -> Floats:
        """(m,) at inputs x (m, d). Far cheaper than `predict`."""
        parts = [self._correlation(block) @ self._weights for block in blocks_of(x, len(self._x))]
        return self.hyperparameters.mean + np.concatenate(parts)

    def slope(self, x: Floats) -> Floats:
        """(m, d): the gradient of the mean."""
        kernel, parts = self._prior.kernel, []
        for block in map(self._prior.scaled, blocks_of(x, len(self._x))):
            pulls = kernel.slope(kernel.distances(block, self._x))
            pulls *= self._weights
            if kernel.power == 2:
                parts.append(2 * (pulls.sum(axis=1, keepdims=True) * block - pulls @ self._x))
            else:
                parts.append(np.array([pull @ np.sign(row - self._x) for row, pull in zip(block, pulls, strict=True)]))
        return self._prior.unscaled_slope(np.concatenate(parts))

    def predict(self, x: Floats, *, rough: bool = False) -> Normal:
        """A `rough` prediction can be twice as fast, and gives a new observation's standard deviation to 1%."""
        h = self.hyperparameters
        means, explained = [], []
        for block in blocks_of(x, len(self._x)):
            correlation = self._correlation(block)
            means.append(correlation @ self._weights)
            # The variance of the mean's estimate, as far as the rows leave the prediction to it (Sacks et al. 1989).
            doubt = (1 - correlation @ self._solved_ones) ** 2 / self._solved_ones.sum() if h.mean_estimated else 0
            explained.append(self._explained(correlation, rough=rough) - doubt)
        unexplained = 1 - np.concatenate(explained, dtype=float)
        return Normal(h.mean + np.concatenate(means), h.variance * np.maximum(unexplained, 0))

    @cached_property
    def loneliest(self) -> float:
        """The greatest variance of a training row's target, given all the others."""
        return self.hyperparameters.variance / np.einsum("ij,ij->j", *[self._inverse_factor] * 2).min()

    def _explained(self, correlation: Floats, *, rough: bool) -> Floats:
        h = self.hyperparameters
        if triangle.IS_FAST and not rough and len(correlation) >= triangle.ROWS:
            return self._triangle.squared_lengths(correlation)
        single = rough and h.noise > SINGLE_PRECISION_NUGGET * h.variance
        multiply, inverse = (blas.strmm, self._single_inverse) if single else (blas.dtrmm, self._inverse_factor)
        v = multiply(1.0, inverse, correlation.T, lower=True, overwrite_b=True)
        return np.einsum("ij,ij->j", v, v)

    def _extend(self, earlier: "Posterior", across: Floats, among: Floats) -> None:
        """The factor and its inverse grow by a row for each new row, in n² steps each."""
        below = blas.dtrmm(1.0, earlier._inverse_factor, across.T, lower=True).T
        corner = factor_of(among - below @ below.T)
        corner_inverse = inverse_of(corner)
        inverse_below = blas.dtrmm(-1.0, earlier._inverse_factor, corner_inverse @ below, lower=True, side=1)
        self._factor = _joined(earlier._factor, below, corner)
        self._inverse_factor = _joined(earlier._inverse_factor, inverse_below, corner_inverse)

    @cached_property
    def _solved_ones(self) -> Floats:
        return cho_solve((self._factor, True), np.ones(len(self._x)), check_finite=False)

    @cached_property
    def _inverse_factor(self) -> Floats:
        return inverse_of(self._factor)

    @cached_property
    def _triangle(self) -> triangle.Triangle:
        return triangle.Triangle(self._inverse_factor)

    @cached_property
    def _single_inverse(self) -> NDArray[np.float32]:
        # Subnormal products would be very slow.
        return np.asfortranarray(np.where(abs(self._inverse_factor) > 1e-15, self._inverse_factor, 0), np.float32)

    def _correlation(self, x: Floats) -> Floats:
        return self._prior.correlation(self._prior.scaled(x), self._x)


def _joined(above: Floats, below: Floats, corner: Floats) -> Floats:
    n = len(above)
    whole = np.zeros((n + len(corner),) * 2, order="F")
    whole[:n, :n], whole[n:, :n], whole[n:, n:] = above, below, corner
    return whole
