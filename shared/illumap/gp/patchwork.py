"""A Gaussian process on many rows, in time and memory that grow only in proportion to them.

Within a patch of nearby rows the correlation is exact. Between patches it passes through a few anchor rows.
This is the partially independent conditional of Snelson and Ghahramani (2007), with the anchors' values whitened.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from illumap.arrays import Floats, Ints
from illumap.contracts.models import Hyperparameters
from illumap.gp import partition
from illumap.gp.factors import factor_of, inverse_of
from illumap.gp.posterior import Normal
from illumap.gp.prior import JITTER, Prior

ANCHORS = 2048  # at most
EFFORT = 2e11  # rows x anchors², at most
UNEXPLAINED = 0.02  # of the noise: no more anchors are needed once they explain all but this of every row
PATCH = 1024  # rows at most; twice as many after rows are added


class Patch(NamedTuple):
    features: Floats
    """(anchors, rows): each row's whitened correlation with the anchors."""
    inverse: Floats
    """Of the factor of the correlation that the anchors leave unexplained, noise included."""
    solved: Floats
    """(rows, anchors): the features times that."""
    targets: Floats
    """The targets times that."""


class Patchwork:
    def __init__(
        self,
        hyperparameters: Hyperparameters,
        x: Floats,
        y: Floats,
        noise: Floats | None = None,
        *,
        first: int | None = None,
        earlier: "Patchwork | None" = None,
    ) -> None:
        """The `first` so many rows settle the anchors and the patches.

        So with an `earlier` patchwork on the same first rows, only the patches that gained rows are worked out.
        """
        self.hyperparameters = h = hyperparameters
        first = first or len(x)
        self._prior = Prior(h, x[:first].mean(axis=0))
        self._x, self._y = self._prior.scaled(x), y - h.mean
        self._nuggets = np.maximum(self._prior.nuggets(len(x), noise), JITTER)
        self._anchors: Floats
        self._whitening: Floats
        self._anchors, self._whitening = (earlier._anchors, earlier._whitening) if earlier else self._anchor(first)
        self._first_tree: partition.Tree = (
            earlier._first_tree if earlier else partition.grow(self._x, np.arange(first), PATCH)
        )
        self._tree = partition.add(self._first_tree, self._x, np.arange(first, len(x)), 2 * PATCH)

        # Rows are only ever appended, so a patch is known by their numbers.
        self._patches = {rows.tobytes(): rows for rows in partition.leaves(self._tree)}
        known = earlier._patches if earlier else {}
        self._precision: Floats = earlier._precision.copy("F") if earlier else np.eye(len(self._anchors), order="F")
        self._pull: Floats = earlier._pull.copy() if earlier else np.zeros(len(self._anchors))
        self._loneliest: dict[bytes, float] = dict(earlier._loneliest) if earlier else {}
        for key, rows in (known | self._patches).items():
            if sign := (key in self._patches) - (key in known):
                patch = self._patch(rows)
                blas.dsyrk(sign, patch.solved, beta=1, c=self._precision, trans=1, lower=True, overwrite_c=True)
                self._pull += sign * (patch.targets @ patch.solved)
                self._loneliest[key] = h.variance / np.einsum("ij,ij->j", patch.inverse, patch.inverse).min()
        self.loneliest = max(self._loneliest[key] for key in self._patches)
        self._spread = inverse_of(factor_of(self._precision.T.copy()))
        self._values = self._spread.T @ (self._spread @ self._pull)

    def predict(self, x: Floats) -> Normal:
        h, x = self.hyperparameters, self._prior.scaled(x)
        mean, unexplained = np.empty(len(x)), np.empty(len(x))
        for rows, asked in partition.route(self._tree, x, np.arange(len(x))):
            patch = self._patch(rows)
            residuals = patch.targets - patch.solved @ self._values
            for part in np.array_split(asked, -(-len(asked) // PATCH)):
                features = self._features(x[part])
                local = self._prior.correlation(x[part], self._x[rows]).T - patch.features.T @ features
                local = blas.dtrmm(1.0, patch.inverse, local, lower=True)
                distant = blas.dtrmm(1.0, self._spread, features - patch.solved.T @ local, lower=True)
                mean[part] = self._values @ features + residuals @ local
                unexplained[part] = 1 - (features**2).sum(axis=0) - (local**2).sum(axis=0) + (distant**2).sum(axis=0)
        return Normal(h.mean + mean, h.variance * np.maximum(unexplained, 0))

    def _anchor(self, first: int) -> tuple[Floats, Floats]:
        """Each anchor is the row that those before it explain least: a Cholesky factorisation with pivoting."""
        most = min(ANCHORS, int(np.sqrt(EFFORT / first)))
        candidates = self._x[np.random.default_rng(0).permutation(first)[: 3 * most // 2]]
        enough = min(max(UNEXPLAINED * np.median(self._nuggets[:first]), JITTER), 0.01)
        correlation = self._prior.correlation(candidates, candidates).T
        factor, order, rank, _ = lapack.dpstrf(correlation, enough, lower=True, overwrite_a=True)
        rank = min(rank, most)
        return candidates[order[:rank] - 1], inverse_of(np.tril(factor[:rank, :rank]))

    def _features(self, x: Floats) -> Floats:
        correlation = self._prior.correlation(x, self._anchors).T
        return blas.dtrmm(1.0, self._whitening, correlation, lower=True, overwrite_b=True)

    def _patch(self, rows: Ints) -> Patch:
        x = self._x[rows]
        features, correlation = self._features(x), self._prior.correlation(x, x)
        np.fill_diagonal(correlation, 1 + self._nuggets[rows])
        left = blas.dsyrk(-1.0, features, beta=1, c=correlation.T, trans=1, lower=True, overwrite_c=True)
        inverse = inverse_of(factor_of(left.T))
        return Patch(features, inverse, blas.dtrmm(1.0, inverse, features.T, lower=True), inverse @ self._y[rows])
