"""Kriging for wide data: KPLS and KPLSK (Bouhlel, Bartoli, Otsmane and Morlier 2016).

Input i has the weight θi = Σl θl |Wil|^p in the distance, with W the rotations of partial least squares. So one
n x n distance for each component serves the whole fit, however many inputs there are.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from illumap.arrays import Bools, Floats, Ints
from illumap.contracts.models import Kernel, ModelOptions, Output
from illumap.gp.kernels import KERNELS
from illumap.gp.posterior import Normal
from illumap.gp.prior import JITTER
from illumap.surrogate import fitting
from illumap.surrogate.descent import descend
from illumap.surrogate.folds import held_out
from illumap.surrogate.likelihood import Target, sensitivity, solve
from illumap.surrogate.scaling import standardise

COMPONENTS = (3, 1, 5)  # those tried by default; the likelihood gives a needless one no weight
CLEARLY = 0.95  # of the held-out squared error: what another number of components must get under
SINGLE_PRECISION_NUGGET = 1e-3  # above which the folds lose nothing by distances in 32 bits
FREED_SPREAD = 0.5  # KPLSK: of each log length scale about that of KPLS
FREED_ITERATIONS = 20
THETA_BOUNDS = (1e-8, 1e6)
MORE_NOISE = 2.5  # the step by which a nugget is raised


class Weighted(NamedTuple):
    output: Output
    held_out: Normal | None
    """In the targets' units, noise included, with the components found again for each fold."""


def rotations(x: Floats, y: Floats, used: Bools, components: int) -> Floats:
    """(sets, components, d): scikit-learn's `x_rotations_` for each set (sets, n) of the rows, all at once.

    With one target, a component needs no iteration and x no deflation. Once a target is explained, its rotations are 0.
    """

    def centred(values: Floats) -> Floats:
        return used * (values - (used * values).sum(axis=1, keepdims=True) / used.sum(axis=1, keepdims=True))

    def norms(values: Floats) -> Floats:
        return np.linalg.norm(values, axis=1, keepdims=True)

    found, loadings = np.zeros((2, len(used), components, x.shape[1]))
    left = centred(np.broadcast_to(y, used.shape))
    for c in range(components):
        weights = left @ x
        alive = norms(weights) > 1e-9 * np.sqrt(len(x))
        weights *= alive / np.where(alive, norms(weights), 1)
        found[:, c] = weights - ((loadings[:, :c] @ weights[:, :, None]).mT @ found[:, :c])[:, 0]
        scores = centred(found[:, c] @ x.T)
        solved = scores / np.where(alive, norms(scores) ** 2, 1)
        loadings[:, c] = solved @ x
        left -= scores * (solved * left).sum(axis=1, keepdims=True)
    return found


def fit(x: Floats, target: Target, options: ModelOptions, folds: Bools | None) -> Weighted:
    """KPLS, or for the kind gp an isotropic model. The `folds` cover the first rows, up to a block of them.

    The components have seen the targets, so the likelihood finds less noise than there is: with many more inputs
    than rows it finds none in pure noise. The folds set the nugget right, and choose the number of components.
    """
    data, name = standardise(x, target), options.kernel or "squared-exponential"
    n, d = x.shape
    rows, power = np.arange(min(n, options.block)), KERNELS[name].power
    x, target = data.x[: len(rows)], data.target.at(rows)
    used = np.ones((1 + (0 if folds is None else len(folds)), n), dtype=bool)
    if folds is not None:
        used[1:, rows] = ~folds
    if options.kind == "gp":
        shares = np.ones((1, 1, d))
    else:
        most = min(options.components or (max(COMPONENTS) if folds is not None else 1), d, max(n - 1, 1))
        shares = abs(rotations(data.x, data.target.y, used, most)) ** power
        shares[~shares[:, 0].any(axis=1), 0] = 1  # no input goes with the target, so all count alike
        shares = shares[:, shares[0].any(axis=1)]
    # Then each component's distances are about 1 between rows.
    sums = shares.sum(axis=2, keepdims=True) * d ** (-power / 2)
    shares /= np.where(sums > 0, sums, 1)

    single = x.astype(np.float32)

    def distances(weights: Floats, *, rough: bool = False) -> Floats:
        if power == 1:
            return KERNELS[name].distances(*[x * weights] * 2)
        scaled = single * np.sqrt(weights).astype(np.float32) if rough else x * np.sqrt(weights)
        products = (scaled @ scaled.T).astype(float)
        return np.maximum(np.add.outer(*[products.diagonal()] * 2) - 2 * products, 0)

    stack: list[Floats] = []
    best: tuple[float, Floats, float, Normal | None] | None = None
    counts = [options.components] if options.components else COMPONENTS
    for count in dict.fromkeys(min(count, shares.shape[1]) for count in counts):
        if best and len(best[1]) == 1:
            break
        stack += map(distances, shares[0, len(stack) : count])
        thetas, nugget = _fit_thetas(name, np.array(stack[:count]), target)
        error, predicted = 0.0, None
        if folds is not None:
            if options.kind == "gp":
                correlations = [KERNELS[name].correlation(thetas[0] * stack[0])] * len(folds)
            else:
                rough = target.noise is None and nugget > SINGLE_PRECISION_NUGGET * max(thetas.sum(), 1)
                by_fold = (distances(thetas @ fold[:count], rough=rough) for fold in shares[1:])
                correlations = list(map(KERNELS[name].correlation, by_fold))
            error, nugget, predicted = _validate(correlations, target, folds, nugget, tune=options.kind != "gp")
        if best is None or error < CLEARLY * best[0]:
            best = error, thetas, nugget, predicted
    assert best
    _, thetas, nugget, predicted = best

    weights = thetas @ shares[0, : len(thetas)]
    lengths = np.maximum(weights, 1e-200) ** (-1 / power)
    *_, mean, variance = solve(
        KERNELS[name].correlation(np.tensordot(thetas, stack[: len(thetas)], 1)), target, nugget
    )[:3]
    hyperparameters = data.hyperparameters(name, lengths, nugget, mean, variance)
    # For inputs of unit variance and exp(-Σ θi |Δi|^p), as the paper and SMT have them.
    reported = thetas / sums[0, : len(thetas), 0] * d ** (-power / 2) / power
    output = Output(
        kind="gp" if options.kind == "gp" else "kpls",
        hyperparameters=hyperparameters,
        thetas=None if options.kind == "gp" else reported.tolist(),
    )
    if predicted is not None:
        predicted = Normal(data.y_centre + data.y_scale * predicted.mean, data.y_scale**2 * predicted.variance)
    return Weighted(output, predicted)


def free(x: Floats, target: Target, options: ModelOptions, start: Output) -> Output:
    """KPLSK: from KPLS's length scales to one for each input."""
    h, data = start.hyperparameters, standardise(x, target)
    assert h
    lengths, rows = np.array(h.length_scales) / data.x_scale, np.arange(min(len(x), options.block))
    lengths = np.minimum(lengths, 30 * np.median(lengths))  # an input that the components missed may still come back
    nugget = h.noise / h.variance if target.noise is None else data.y_scale**2 / h.variance
    blocks = [(data.x[rows], data.target.at(rows))]
    metric = fitting.Metric(h.kernel, lengths, nugget)
    metric = fitting.free_lengths(blocks, metric, about=lengths, spread=FREED_SPREAD, iterations=FREED_ITERATIONS)
    return start.model_copy(update={"kind": "kplsk", "hyperparameters": fitting.conclude(data, metric, blocks)})


def _fit_thetas(name: Kernel, stack: Floats, target: Target) -> tuple[Floats, float]:
    """The weights on distances (components, n, n), and the nugget."""
    kernel, flat = KERNELS[name], stack.reshape(len(stack), -1)
    spread = kernel.power * fitting.LENGTH_SPREAD  # the prior on a length scale, as one on the sum of the weights

    def cost(logs: Floats) -> tuple[float, Floats]:
        thetas = np.exp(logs[:-1])
        distances = (thetas @ flat).reshape(stack.shape[1:])
        solution = solve(kernel.correlation(distances.copy()), target, np.exp(logs[-1]))
        by_pairs, by_nugget = sensitivity(solution, kernel.slope(distances))
        prior = np.log(thetas.sum()) / spread
        by_thetas = flat @ by_pairs.T.ravel() + prior / spread / thetas.sum()
        doubt, pull = fitting.noise_prior(len(target.y), solution.nugget) if target.noise is None else (0, 0)
        return solution.cost + prior**2 / 2 + doubt, np.append(thetas * by_thetas, by_nugget + pull)

    def value(logs: Floats) -> float:
        correlation = kernel.correlation((np.exp(logs[:-1]) @ flat).reshape(stack.shape[1:]))
        return solve(correlation, target, np.exp(logs[-1])).cost

    starts = [
        np.append(np.full(len(stack), -kernel.power * length - np.log(len(stack))), nugget)
        for length, nugget in fitting.starts(target)
    ]
    bounds = np.log([THETA_BOUNDS] * len(stack) + [fitting.NUGGET_BOUNDS])
    logs = descend(cost, min(starts, key=value), bounds, fitting.ITERATIONS)
    return np.exp(logs[:-1]), float(np.exp(logs[-1]))


def _validate(
    correlations: list[Floats], target: Target, folds: Bools, nugget: float, *, tune: bool
) -> tuple[float, float, Normal]:
    """Raises the nugget while that lowers the held-out error. Gives the error, the nugget and the predictions."""

    def attempt(nugget: float) -> tuple[float, float, Normal]:
        remaining = iter(correlations)

        def predict(used: Ints, held: Ints) -> Normal:
            correlation = next(remaining)
            solution = solve(correlation[used][:, used].T, target.at(used), nugget)
            across = correlation[held][:, used]
            whitened = solve_triangular(solution.factor, across.T, lower=True, check_finite=False)
            noise = nugget if target.noise is None else nugget * target.noise[held] + JITTER
            unexplained = np.maximum(1 - np.einsum("ij,ij->j", whitened, whitened), 0)
            return Normal(solution.mean + across @ solution.weights, solution.variance * (unexplained + noise))

        predicted = held_out(folds, predict)
        return float(np.mean((predicted.mean - target.y) ** 2)), nugget, predicted

    best = attempt(nugget)
    while tune and best[1] < fitting.NUGGET_BOUNDS[1]:
        if (noisier := attempt(max(best[1] * MORE_NOISE, best[0] * 1e-3)))[0] >= best[0]:
            break
        best = noisier
    return best
