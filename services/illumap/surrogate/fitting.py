"""A Gaussian process's hyperparameters by maximum likelihood, with the mean and variance concentrated out."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, lapack
from scipy.optimize import minimize

from illumap.arrays import Floats, Ints
from illumap.contracts.models import Hyperparameters, ModelOptions
from illumap.gp.kernels import KERNELS, Kernel, squared_distances

NUGGET_BOUNDS = (1e-8, 1e3)  # noise over signal variance
LENGTH_BOUNDS = (1e-3, 1e3)  # in typical distances between rows
LENGTH_SPREAD = 1.5  # a weak prior on each log length scale keeps few rows from switching inputs off
ITERATIONS = 60


class Likelihood(NamedTuple):
    cost: float
    """The negative log likelihood, less a constant."""
    gradient: Floats
    """By each log length scale, then by the log nugget."""
    mean: float
    variance: float


def likelihood(kernel: Kernel, x: Floats, y: Floats, lengths: Floats, nugget: float) -> Likelihood:
    """For centred x (n, d) and y (n,). Rasmussen and Williams (2006), equations 5.8 and 5.9."""
    n = len(y)
    x = x / lengths
    squares = squared_distances(x, x)
    correlation = kernel.correlation(squares.copy())
    np.fill_diagonal(correlation, 1 + nugget)
    factor = cholesky(correlation.T, lower=True, overwrite_a=True, check_finite=False)
    solved_y, solved_ones = cho_solve((factor, True), np.stack([y, np.ones(n)], axis=1), check_finite=False).T
    mean = solved_y.sum() / solved_ones.sum()  # generalised least squares
    weights = solved_y - mean * solved_ones
    variance = max(weights @ (y - mean) / n, 1e-30)
    cost = n / 2 * np.log(variance) + np.log(np.diag(factor)).sum()

    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    by_nugget = nugget / 2 * (np.trace(inverse) - weights @ weights / variance)
    # The sum over pairs of w_ij (x_ik - x_jk)² expands into products with w, so no n x n x d array is needed.
    w = blas.dsyr(-1 / variance, weights, a=inverse, lower=True, overwrite_a=True)  # zero above the diagonal
    w *= kernel.slope(squares).T
    np.fill_diagonal(w, 0)
    by_lengths = -2 * ((w.sum(axis=0) + w.sum(axis=1)) @ x**2 - 2 * np.einsum("ik,ik->k", x, w @ x))
    return Likelihood(cost, np.append(by_lengths, by_nugget), mean, variance)


def fit(x: Floats, y: Floats, options: ModelOptions) -> Hyperparameters:
    """For inputs x (n, d) and targets y (n,), both in any units."""
    kernel = KERNELS[options.kernel]
    columns = x.shape[1]
    x_scale, y_scale, y_centre = _scale(x) * np.sqrt(columns), float(_scale(y)), float(y.mean())
    x, y = (x - x.mean(axis=0)) / x_scale, (y - y_centre) / y_scale
    blocks = _blocks(x, np.arange(len(y)), options.block)

    def cost(logs: Floats) -> tuple[float, Floats]:
        parts = [likelihood(kernel, x[rows], y[rows], np.exp(logs[:-1]), np.exp(logs[-1])) for rows in blocks]
        total, gradient = sum(part.cost for part in parts), np.sum([part.gradient for part in parts], axis=0)
        by_lengths = gradient[:-1].sum(keepdims=True) if len(logs) == 2 else gradient[:-1]
        prior = logs[:-1] / LENGTH_SPREAD
        return total + prior @ prior / 2, np.append(by_lengths + prior / LENGTH_SPREAD, gradient[-1])

    def descend(start: Floats) -> Floats:
        bounds = np.log([LENGTH_BOUNDS] * (len(start) - 1) + [NUGGET_BOUNDS])
        settings = {"maxiter": ITERATIONS, "ftol": 1e-5, "maxcor": 30}
        return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=settings).x

    if np.ptp(y) == 0:
        # Nothing varies, so the likelihood has no maximum. One row says nothing about its surroundings.
        lengths, nugget, mean = np.ones(1), NUGGET_BOUNDS[0], 0.0
        variance = 1.0 if len(y) == 1 else np.finfo(float).eps
    else:
        # The likelihood can explain data as smooth and noisy or as rough and exact, so try both.
        starts = np.log([(1.0, 1e-1), (1.0, 1e-4), (0.3, 1e-2), (0.1, 1e-2)])
        logs = min(starts, key=lambda start: cost(start)[0])
        logs = descend(logs if options.isotropic else np.repeat(logs, [columns, 1]))
        lengths, nugget = np.exp(logs[:-1]), float(np.exp(logs[-1]))
        _, _, mean, variance = likelihood(kernel, x, y, lengths, nugget)
    return Hyperparameters(
        kernel=options.kernel,
        length_scales=(lengths * x_scale).tolist(),
        variance=variance * y_scale**2,
        noise=nugget * variance * y_scale**2,
        mean=y_centre + mean * y_scale,
    )


def _blocks(x: Floats, rows: Ints, most: int) -> list[Ints]:
    """Halves the rows across their longest direction until each part has at most so many."""
    if len(rows) <= most:
        return [rows]
    centred = x[rows] - x[rows].mean(axis=0)
    along = centred @ centred[np.linalg.norm(centred, axis=1).argmax()]
    halves = np.array_split(rows[np.argsort(along, kind="stable")], 2)
    return [block for half in halves for block in _blocks(x, half, most)]


def _scale(values: Floats) -> Floats:
    """Each column's standard deviation; for a constant one its size, or 1 if that is 0."""
    size = np.abs(values).max(axis=0)
    return np.where(np.ptp(values, axis=0) > 1e-150, values.std(axis=0), np.where(size > 1e-150, size, 1))
