"""A Gaussian process's hyperparameters by maximum likelihood, with the mean and variance concentrated out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, lapack
from scipy.optimize import minimize

from illumap.arrays import Floats, Ints
from illumap.contracts.models import MAX_MIXED_COLUMNS, Hyperparameters, ModelOptions
from illumap.gp.kernels import KERNELS, Kernel, squared_distances

NUGGET_BOUNDS = (1e-8, 1e3)  # noise over signal variance
LENGTH_BOUNDS = (1e-3, 1e3)  # in typical distances between rows
LENGTH_SPREAD = 1.5  # a weak prior on each log length scale keeps few rows from switching inputs off
AXIS_SPREAD = 0.2  # with mixing, of each log length scale about their common value
MIXING_SPREAD = 0.4  # of each row of the mixing about the identity's
ITERATIONS, MIXING_ITERATIONS = 60, 30

Blocks = list[tuple[Floats, Floats]]


class Likelihood(NamedTuple):
    cost: float
    """The negative log likelihood, less a constant."""
    gradient: Floats
    """By each log length scale, then by the log nugget."""
    by_rows: Floats
    """(n, d): the gradient by x."""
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
    sums, products = w.sum(axis=0) + w.sum(axis=1), w @ x
    by_lengths = -2 * (sums @ x**2 - 2 * np.einsum("ik,ik->k", x, products))
    by_rows = 2 * (sums[:, None] * x - products - w.T @ x) / lengths
    return Likelihood(cost, np.append(by_lengths, by_nugget), by_rows, mean, variance)


class Metric(NamedTuple):
    lengths: Floats
    nugget: float
    mixing: Floats | None = None


def fit(x: Floats, y: Floats, options: ModelOptions) -> Hyperparameters:
    """For inputs x (n, d) and targets y (n,), both in any units."""
    kernel = KERNELS[options.kernel]
    # The prior on mixing holds inputs alike over their ranges, which stay put when a search narrows in.
    x_scale = _scale(x, by_range=options.mixing) * np.sqrt(x.shape[1])
    y_scale, y_centre = float(_scale(y)), float(y.mean())
    x, y = (x - x.mean(axis=0)) / x_scale, (y - y_centre) / y_scale

    if np.ptp(y) == 0:
        # Nothing varies, so the likelihood has no maximum. One row says nothing about its surroundings.
        lengths, nugget, mixing = Metric(np.ones(1), NUGGET_BOUNDS[0])
        mean, variance = 0.0, 1.0 if len(y) == 1 else np.finfo(float).eps
    else:
        blocks = [(x[rows], y[rows]) for rows in _blocks(x, np.arange(len(y)), options.block)]
        metric = _fit_lengths(kernel, blocks, isotropic=options.isotropic or options.mixing)
        lengths, nugget, mixing = _fit_mixing(kernel, blocks, metric) if options.mixing else metric
        scaled = (x, y, lengths) if mixing is None else (x / lengths @ mixing, y, np.ones(1))
        *_, mean, variance = likelihood(kernel, *scaled, nugget)
    return Hyperparameters(
        kernel=options.kernel,
        length_scales=(lengths * x_scale).tolist(),
        variance=variance * y_scale**2,
        noise=nugget * variance * y_scale**2,
        mean=y_centre + mean * y_scale,
        mixing=None if mixing is None else mixing.tolist(),
    )


def _fit_lengths(kernel: Kernel, blocks: Blocks, *, isotropic: bool) -> Metric:
    def cost(logs: Floats) -> tuple[float, Floats]:
        parts = [likelihood(kernel, x, y, np.exp(logs[:-1]), np.exp(logs[-1])) for x, y in blocks]
        total, gradient = sum(part.cost for part in parts), np.sum([part.gradient for part in parts], axis=0)
        by_lengths = gradient[:-1].sum(keepdims=True) if len(logs) == 2 else gradient[:-1]
        prior = logs[:-1] / LENGTH_SPREAD
        return total + float(prior @ prior) / 2, np.append(by_lengths + prior / LENGTH_SPREAD, gradient[-1])

    # The likelihood can explain data as smooth and noisy or as rough and exact, so try both.
    starts = np.log([(1.0, 1e-1), (1.0, 1e-4), (0.3, 1e-2), (0.1, 1e-2)])
    logs = min(starts, key=lambda start: cost(start)[0])
    logs = logs if isotropic else np.repeat(logs, [blocks[0][0].shape[1], 1])
    logs = _descend(cost, logs, np.log([LENGTH_BOUNDS] * (len(logs) - 1) + [NUGGET_BOUNDS]), ITERATIONS)
    return Metric(np.exp(logs[:-1]), float(np.exp(logs[-1])))


def _fit_mixing(kernel: Kernel, blocks: Blocks, start: Metric) -> Metric:
    """Frees each input's length scale and the mixing, under priors that hold them near an isotropic `start`.

    The unknowns are the log of a factor on all lengths, the log nugget, and then numbers with standard normal
    priors: one for each length scale, and one for each entry of the mixing.
    """
    d = blocks[0][0].shape[1]
    mixed = d * d if 1 < d <= MAX_MIXED_COLUMNS else 0
    step = MIXING_SPREAD / np.sqrt(d)

    def unpack(unknowns: Floats) -> Metric:
        lengths = start.lengths * np.exp(unknowns[0] + AXIS_SPREAD * unknowns[2 : 2 + d])
        mixing = np.eye(d) + step * unknowns[2 + d :].reshape(d, d) if mixed else None
        return Metric(lengths, float(np.exp(unknowns[1])), mixing)

    def cost(unknowns: Floats) -> tuple[float, Floats]:
        lengths, nugget, mixing = unpack(unknowns)
        gradient = np.append([0, 0], unknowns[2:])
        total = float(gradient @ gradient) / 2
        for x, y in blocks:
            scaled = x / lengths
            at = likelihood(kernel, scaled if mixing is None else scaled @ mixing, y, np.ones(1), nugget)
            by_lengths = at.gradient[:-1]
            if mixing is not None:
                by_mixing = scaled.T @ at.by_rows
                by_lengths = -np.sum(by_mixing * mixing, axis=1)
                gradient[2 + d :] += step * by_mixing.ravel()
            gradient[: 2 + d] += np.append([by_lengths.sum(), at.gradient[-1]], AXIS_SPREAD * by_lengths)
            total += at.cost
        return total, gradient

    bounds = np.array([(-3, 3), np.log(NUGGET_BOUNDS)] + [(-12, 12)] * (d + mixed))
    unknowns = np.append([0, np.log(start.nugget)], np.zeros(d + mixed))
    return unpack(_descend(cost, unknowns, bounds, MIXING_ITERATIONS))


def _descend(cost: Callable[[Floats], tuple[float, Floats]], start: Floats, bounds: Floats, iterations: int) -> Floats:
    settings = {"maxiter": iterations, "ftol": 1e-5, "maxcor": 30}
    return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=settings).x


def _blocks(x: Floats, rows: Ints, most: int) -> list[Ints]:
    """Halves the rows across their longest direction until each part has at most so many."""
    if len(rows) <= most:
        return [rows]
    centred = x[rows] - x[rows].mean(axis=0)
    along = centred @ centred[np.linalg.norm(centred, axis=1).argmax()]
    halves = np.array_split(rows[np.argsort(along, kind="stable")], 2)
    return [block for half in halves for block in _blocks(x, half, most)]


def _scale(values: Floats, *, by_range: bool = False) -> Floats:
    """Each column's standard deviation, or that of an even spread over its range.

    For a constant column it is its size, or 1 if that is 0.
    """
    size, extent = np.abs(values).max(axis=0), np.ptp(values, axis=0)
    spread = extent / np.sqrt(12) if by_range else values.std(axis=0)
    return np.where(extent > 1e-150, spread, np.where(size > 1e-150, size, 1))
