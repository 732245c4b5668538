"""A Gaussian process conditioned on data (Rasmussen and Williams 2006, algorithm 2.1)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.models import Hyperparameters
from illumap.gp.factors import Bordered, Whole
from illumap.gp.prior import Prior

BLOCK = 2**18  # kernel entries at a time: stays in cache, and bounds the memory of a large query
BORDERED = 1.25  # growth up to which adding rows to a factorisation is cheaper than a new one
SINGLE_PRECISION_NUGGET = 1e-4  # above this share of noise, rounding to 32 bits is lost in the noise


class Normal(NamedTuple):
    mean: Floats
    variance: Floats
    """Of the underlying function. Add the noise for that of a new observation."""


def _blocks(x: Floats, others: int) -> list[Floats]:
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
        inner = earlier and (earlier._matrix.inner if isinstance(earlier._matrix, Bordered) else earlier._matrix)
        known = len(inner.factor) if inner and len(x) <= BORDERED * len(inner.factor) else 0
        correlation = self._correlation(x[known:])
        np.fill_diagonal(correlation[:, known:], 1 + self._prior.nuggets(len(x), noise)[known:])
        self._matrix: Whole | Bordered = Bordered(inner, correlation) if inner and known else Whole(correlation)
        self._weights = self._matrix.solve(y - h.mean)

    def mean(self, x: Floats) -> Floats:
        """(m,) at inputs x (m, d). Far cheaper than `predict`."""
        parts = [self._correlation(block) @ self._weights for block in _blocks(x, len(self._x))]
        return self.hyperparameters.mean + np.concatenate(parts)

    def slope(self, x: Floats) -> Floats:
        """(m, d): the gradient of the mean."""
        kernel, parts = self._prior.kernel, []
        for block in map(self._prior.scaled, _blocks(x, len(self._x))):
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
        single = h.noise > SINGLE_PRECISION_NUGGET * h.variance
        multiply = ("strmm" if single else "dtrmm") if rough else None
        means, explained = [], []
        for block in _blocks(x, len(self._x)):
            correlation = self._correlation(block)
            means.append(correlation @ self._weights)
            # The variance of the mean's estimate, as far as the rows leave the prediction to it (Sacks et al. 1989).
            doubt = (1 - correlation @ self._solved_ones) ** 2 / self._solved_ones.sum() if h.mean_estimated else 0
            explained.append(self._matrix.explained(correlation, multiply=multiply) - doubt)
        unexplained = 1 - np.concatenate(explained, dtype=float)
        return Normal(h.mean + np.concatenate(means), h.variance * np.maximum(unexplained, 0))

    def left_out(self) -> Floats:
        """Each training row's error when it is predicted from all the others (equation 5.12)."""
        return self._weights / self._matrix.precisions

    @cached_property
    def loneliest(self) -> float:
        """The greatest variance of a training row's target, given all the others."""
        return self.hyperparameters.variance / self._matrix.precisions.min()

    @cached_property
    def _solved_ones(self) -> Floats:
        return self._matrix.solve(np.ones(len(self._x)))

    def _correlation(self, x: Floats) -> Floats:
        return self._prior.correlation(self._prior.scaled(x), self._x)
