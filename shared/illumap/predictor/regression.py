"""A linear model on chosen columns, with the variance of ordinary least squares."""

import numpy as np
from scipy.linalg import solve_triangular

from illumap.arrays import Floats
from illumap.contracts.models import Plane
from illumap.gp.posterior import Normal

LARGEST = 1e250  # what a line gives absurdly far away still fits in a reply


class Regression:
    def __init__(self, terms: list[int], x: Floats, y: Floats) -> None:
        n, k = len(x), len(terms)
        self._terms, self._rows = terms, n
        self._centre, self._level = x[:, terms].mean(axis=0), y.mean()
        whole = np.linalg.qr(np.column_stack([x[:, terms] - self._centre, y - self._level]), mode="r")
        self._factor = whole[:k, :k]
        self._coefficients = solve_triangular(self._factor, whole[:k, k])
        # With no row to spare there is no residual, and the noise may be as large as the targets' own spread.
        noise = whole[k, k] ** 2 / (n - k - 1) if n > k + 1 else y.var() if n > 1 else self._level**2 or 1
        self.plane = Plane(
            terms=terms,
            coefficients=self._coefficients.tolist(),
            intercept=self._level - self._centre @ self._coefficients,
            noise=noise,
        )
        spare = np.maximum(1 - self._leverage(x), 1e-12)
        self._left_out = (y - self.mean(x)) / spare
        self.loneliest = float(noise) / float(spare.min())
        """The greatest variance of a training row's target, given all the others."""

    def mean(self, x: Floats) -> Floats:
        return self._level + (x[:, self._terms] - self._centre) @ self._coefficients

    def predict(self, x: Floats) -> Normal:
        with np.errstate(over="ignore"):
            variance = self.plane.noise * np.minimum(self._leverage(x), LARGEST)
            return Normal(np.nan_to_num(self.mean(x)).clip(-LARGEST, LARGEST), np.minimum(variance, LARGEST))

    def left_out(self) -> Floats:
        """Each training row's error when it is predicted from all the others."""
        return self._left_out

    def slope(self, x: Floats) -> Floats:
        slopes = np.zeros_like(x)
        slopes[:, self._terms] = self._coefficients
        return slopes

    def _leverage(self, x: Floats) -> Floats:
        whitened = solve_triangular(self._factor, (x[:, self._terms] - self._centre).T, trans="T", check_finite=False)
        return 1 / self._rows + np.einsum("ij,ij->j", whitened, whitened)
