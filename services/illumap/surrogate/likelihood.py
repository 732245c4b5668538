"""The likelihood of a Gaussian process, and its derivatives (Rasmussen and Williams 2006, equations 5.8 and 5.9).

The mean and the variance are concentrated out, so what is left to choose is the correlation and the nugget.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cho_solve, lapack, solve_triangular

from illumap.arrays import Floats, Ints
from illumap.gp.factors import factor_of
from illumap.gp.kernels import Kernel, summing
from illumap.gp.prior import JITTER
from illumap.surrogate.precedence import give_way


class Target(NamedTuple):
    y: Floats
    mean: float | None = None
    """Estimated if not given."""
    noise: Floats | None = None
    """Each row's variance, if known. The nugget is then 1 over the signal's variance."""

    def at(self, rows: Ints) -> "Target":
        return Target(self.y[rows], self.mean, None if self.noise is None else self.noise[rows])


class Solution(NamedTuple):
    cost: float
    """The negative log likelihood, less a constant."""
    mean: float
    variance: float
    weights: Floats
    factor: Floats
    target: Target
    nugget: float


class Likelihood(NamedTuple):
    cost: float
    gradient: Floats
    """By each log length scale, then by the log nugget."""
    by_rows: Floats | None
    """(n, d): the gradient by x, for a Euclidean distance."""
    information: Floats | None
    """An estimate of the Hessian that is never indefinite."""


def solve(correlation: Floats, target: Target, nugget: float) -> Solution:
    """Overwrites the correlation (n, n)."""
    give_way()
    y, mean, noise = target
    n = len(y)
    np.fill_diagonal(correlation, 1 + (nugget if noise is None else nugget * noise + JITTER))
    factor = factor_of(correlation)
    solved_y, solved_ones = cho_solve((factor, True), np.stack([y, np.ones(n)], axis=1), check_finite=False).T
    mean = solved_y.sum() / solved_ones.sum() if mean is None else mean  # generalised least squares
    weights = solved_y - mean * solved_ones
    likeliest = max(weights @ (y - mean) / n, 1e-30)
    variance = likeliest if noise is None else 1 / nugget
    cost = n / 2 * (np.log(variance) + (likeliest / variance - 1)) + np.log(np.diag(factor)).sum()
    return Solution(cost, mean, variance, weights, factor, target, nugget)


def sensitivity(solution: Solution, slopes: Floats) -> tuple[Floats, float]:
    """The cost's derivatives by each pair's distance, zero from the diagonal up, and by the log nugget.

    Overwrites the solution's factor.
    """
    _, mean, variance, weights, factor, (y, _, noise), nugget = solution
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    if noise is None:
        by_nugget = nugget / 2 * (np.trace(inverse) - weights @ weights / variance)
    else:
        by_nugget = nugget / 2 * (noise @ (np.diag(inverse) - weights**2 / variance) + weights @ (y - mean))
        by_nugget -= len(y) / 2
    by_pairs = blas.dsyr(-1 / variance, weights, a=inverse, lower=True, overwrite_a=True)
    by_pairs *= slopes.T
    np.fill_diagonal(by_pairs, 0)
    return by_pairs, by_nugget


def cost_at(kernel: Kernel, x: Floats, target: Target, lengths: Floats, nugget: float) -> Solution:
    x = x / lengths
    return solve(kernel.correlation(kernel.distances(x, x)), target, nugget)


def likelihood(
    kernel: Kernel, x: Floats, target: Target, lengths: Floats, nugget: float, *, informed: bool = False
) -> Likelihood:
    """For centred x (n, d). Only an `informed` one has the information."""
    x = x / lengths
    distances = kernel.distances(x, x)
    solution = solve(kernel.correlation(distances.copy()), target, nugget)
    slopes = kernel.slope(distances)
    information = _information(kernel, x, solution, slopes) if informed else None
    w, by_nugget = sensitivity(solution, slopes)
    if kernel.power == 1:
        by_lengths, by_rows = -_manhattan_sums(w.T, np.ones(len(x)), x).sum(axis=0), None
    else:
        # The sum over pairs of w_ij (x_ik - x_jk)² expands into products with w, so no n x n x d array is needed.
        sums, products = w.sum(axis=0) + w.sum(axis=1), w @ x
        by_lengths = -2 * (sums @ x**2 - 2 * np.einsum("ik,ik->k", x, products))
        by_rows = 2 * (sums[:, None] * x - products - w.T @ x) / lengths
    return Likelihood(solution.cost, np.append(by_lengths, by_nugget), by_rows, information)


def _information(kernel: Kernel, x: Floats, solution: Solution, slopes: Floats) -> Floats:
    """The average of the observed and the expected information (Gilmour, Thompson and Cullis 1995).

    Their traces cancel, which leaves each derivative of the covariance times the weights: n² steps apiece.
    """
    _, mean, variance, weights, factor, (y, _, noise), nugget = solution
    if kernel.power == 1:
        by_lengths = -_manhattan_sums(slopes, weights, x)
    else:
        sums = slopes @ (weights[:, None] * np.column_stack([np.ones(len(x)), x, x**2]))
        plain, first, second = np.split(sums, [1, 1 + x.shape[1]], axis=1)
        by_lengths = -2 * (x**2 * plain - 2 * x * first + second)
    by_variance = y - mean
    by_nugget = nugget * weights if noise is None else nugget * noise * weights - by_variance
    whitened = solve_triangular(
        factor, np.column_stack([by_lengths, by_nugget, by_variance]), lower=True, check_finite=False
    )
    whole = whitened.T @ whitened / (2 * variance)
    if noise is not None or not whole[-1, -1]:
        return whole[:-1, :-1]
    return whole[:-1, :-1] - np.outer(whole[-1, :-1], whole[-1, :-1]) / whole[-1, -1]  # the variance follows the rest


@summing
def _manhattan_sums(pairs: Floats, weights: Floats, x: Floats) -> Floats:
    """(n, d): the sum over j of pairs_ij weights_j |x_ik - x_jk|."""
    sums = np.zeros(x.shape)
    for i in range(len(x)):
        for j in range(len(x)):
            weight = pairs[i, j] * weights[j]
            if weight != 0:
                for k in range(x.shape[1]):
                    sums[i, k] += weight * abs(x[i, k] - x[j, k])
    return sums
