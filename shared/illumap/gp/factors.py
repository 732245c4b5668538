"""A correlation matrix K, factorised so that a Gaussian process can solve with it."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cho_solve, cholesky, lapack, solve_triangular

from illumap.arrays import Floats
from illumap.gp import triangle


def factor_of(matrix: Floats) -> Floats:
    """The lower Cholesky factor, in the place of a symmetric matrix."""
    return cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)


def inverse_of(factor: Floats) -> Floats:
    # Multiplying by the inverse is faster than solving with the factor, most of all for a few rows.
    return lapack.dtrtri(factor, lower=True)[0]


class Whole:
    def __init__(self, matrix: Floats) -> None:
        self.factor = factor_of(matrix)

    def solve(self, values: Floats) -> Floats:
        return cho_solve((self.factor, True), values, check_finite=False)

    def explained(self, rows: Floats, *, multiply: str | None = None) -> Floats:
        """r K⁻¹ r for each row r, which it may overwrite. `multiply` asks for BLAS's strmm or dtrmm."""
        if multiply is None and triangle.IS_FAST and len(rows) >= triangle.ROWS:
            return self._triangle.squared_lengths(rows)
        inverse = self._single_inverse if multiply == "strmm" else self.inverse
        v = getattr(blas, multiply or "dtrmm")(1.0, inverse, rows.T, lower=True, overwrite_b=True)
        return np.einsum("ij,ij->j", v, v)

    @cached_property
    def precisions(self) -> Floats:
        """The diagonal of K⁻¹."""
        return np.einsum("ij,ij->j", self.inverse, self.inverse)

    @cached_property
    def inverse(self) -> Floats:
        return inverse_of(self.factor)

    @cached_property
    def _triangle(self) -> triangle.Triangle:
        return triangle.Triangle(self.inverse)

    @cached_property
    def _single_inverse(self) -> NDArray[np.float32]:
        # Subnormal products would be very slow.
        return np.asfortranarray(np.where(abs(self.inverse) > 1e-15, self.inverse, 0), np.float32)


class Bordered:
    """A `Whole` with a few more rows and columns, in n² steps for each. It shares that one's memory."""

    def __init__(self, inner: Whole, border: Floats) -> None:
        """`border` is the new rows of K."""
        self.inner, self._n = inner, len(inner.factor)
        across, among = np.split(border, [self._n], axis=1)
        self._below = blas.dtrmm(1.0, inner.inverse, across.T, lower=True).T
        self._corner = Whole(among - self._below @ self._below.T)
        left = blas.dtrmm(-1.0, inner.inverse, self._corner.inverse @ self._below, lower=True, side=1)
        self._inverse_border = np.hstack([left, self._corner.inverse])
        self.precisions = np.append(inner.precisions, np.zeros(len(border))) + (self._inverse_border**2).sum(axis=0)

    def solve(self, values: Floats) -> Floats:
        halfway = solve_triangular(self.inner.factor, values[: self._n], lower=True, check_finite=False)
        new = self._corner.solve(values[self._n :] - self._below @ halfway)
        old = solve_triangular(self.inner.factor, halfway - new @ self._below, lower=True, trans=1, check_finite=False)
        return np.append(old, new)

    def explained(self, rows: Floats, *, multiply: str | None = None) -> Floats:
        new = ((rows @ self._inverse_border.T) ** 2).sum(axis=1)
        return new + self.inner.explained(rows[:, : self._n], multiply=multiply)
