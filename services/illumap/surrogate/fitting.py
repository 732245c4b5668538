"""Kriging: a Gaussian process's hyperparameters by maximum likelihood, under weak priors."""

from functools import partial
from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.models import MAX_MIXED_COLUMNS, Hyperparameters, Kernel, ModelOptions
from illumap.gp import partition
from illumap.gp.kernels import KERNELS
from illumap.gp.prior import JITTER
from illumap.surrogate.descent import descend, newton
from illumap.surrogate.likelihood import Target, cost_at, likelihood
from illumap.surrogate.scaling import Standard, standardise
from illumap.surrogate.sizing import is_approximate

NUGGET_BOUNDS = (JITTER, 1e3)  # noise over signal variance
LENGTH_BOUNDS = (1e-3, 1e3)  # in typical distances between rows
LENGTH_SPREAD = 1.5  # a weak prior on each log length scale keeps few rows from switching inputs off
TAIL = 0.25  # the prior on a long log length scale falls as its square to the minus this
AXIS_SPREAD = 0.2  # with mixing, of each log length scale about their common value
MIXING_SPREAD = 0.4  # of each row of the mixing about the identity's
ITERATIONS, MIXING_ITERATIONS = 60, 30
NEWTON_COLUMNS = 200  # with more, a Newton step costs more than it saves
ENOUGH = 0.05  # log likelihood that is not worth another step
DRAFT_ROWS = 256  # of the blocks on which a fit first finds its way
HANDFUL = 16
SAMPLED_BLOCKS = 4

Blocks = list[tuple[Floats, Target]]


class Metric(NamedTuple):
    kernel: Kernel
    lengths: Floats
    nugget: float
    mixing: Floats | None = None


def fit(x: Floats, y: Floats, options: ModelOptions, noise: Floats | None = None) -> Hyperparameters:
    """For inputs x (n, d) and targets y (n,) in any units, and each row's `noise` variance if it is known."""
    # The prior on mixing holds inputs alike over their ranges, which stay put when a search narrows in.
    data = standardise(x, Target(y, options.mean, noise), by_range=options.mixing)
    kernel = options.kernel or "matern52"
    if np.ptp(data.target.y) == 0 and not data.target.mean and noise is None:
        # Nothing varies, so the likelihood has no maximum. One row says nothing about its surroundings.
        variance = 1.0 if len(y) == 1 else np.finfo(float).eps
        return data.hyperparameters(kernel, np.ones(1), NUGGET_BOUNDS[0], 0.0, variance)

    blocks = _blocks(data, options.block, sampled=is_approximate(len(y), options))
    if options.isotropic or options.mixing:
        metric = _fit_isotropic(kernel, blocks, data.typical(kernel))
        metric = _fit_mixing(blocks, metric) if options.mixing else metric
    else:
        metric = _fit_each(options.kernel, data, blocks)
    return conclude(data, metric, blocks if is_approximate(len(y), options) else [(data.x, data.target)])


def consensus(x: Floats, target: Target, options: ModelOptions, fits: list[Hyperparameters]) -> Hyperparameters:
    """The middle of fits to overlapping parts of few rows. Any one of them may take noise for an input's effect."""
    data, d = standardise(x, target), x.shape[1]
    lengths = np.exp(np.mean([np.log(np.resize(h.length_scales, d)) for h in fits], axis=0)) / data.x_scale
    nugget = np.median([(h.noise if target.noise is None else data.y_scale**2) / h.variance for h in fits])
    blocks = _blocks(data, options.block, sampled=True)
    return conclude(data, Metric(fits[0].kernel, lengths, float(nugget)), blocks)


def conclude(data: Standard, metric: Metric, blocks: Blocks) -> Hyperparameters:
    """With the mean and the variance that these rows give."""
    kernel, lengths, nugget, mixing = metric
    if mixing is not None:
        blocks, lengths = [(x / lengths @ mixing, target) for x, target in blocks], np.ones(1)
    parts = [cost_at(KERNELS[kernel], x, target, lengths, nugget)[1:3] for x, target in blocks]
    rows = np.array([len(x) for x, _ in blocks])
    mean, variance = parts[0][0], rows / rows.sum() @ [variance for _, variance in parts]
    hyperparameters = data.hyperparameters(kernel, metric.lengths, nugget, mean, variance)
    return hyperparameters.model_copy(update={"mixing": None if mixing is None else mixing.tolist()})


def starts(target: Target) -> Floats:
    """Logs of a length scale and a nugget. Data may be explained as smooth and noisy, or as rough and exact."""
    if target.noise is not None:
        return np.log([(1.0, 1.0), (0.3, 1.0), (0.1, 1.0)])
    return np.log([(1.0, 1e-1), (1.0, 1e-4), (0.3, 1e-2), (0.1, 1e-2)])


def noise_prior(rows: int, nugget: float) -> tuple[float, float]:
    """A cost and its slope by the log nugget. A handful of rows can't tell noise from shape, so they count as shape."""
    weight = max(1 - rows / HANDFUL, 0)
    return weight * np.log1p(nugget / 1e-3), weight * nugget / (nugget + 1e-3)


def free_lengths(blocks: Blocks, start: Metric, *, about: Floats | float, spread: float, iterations: int) -> Metric:
    """By L-BFGS, under a prior that holds the log length scales near those of `about`."""

    def cost(logs: Floats) -> tuple[float, Floats]:
        lengths, nugget = about * np.exp(logs[:-1]), np.exp(logs[-1])
        parts = [likelihood(KERNELS[start.kernel], x, target, lengths, nugget) for x, target in blocks]
        total, gradient = sum(part.cost for part in parts), np.sum([part.gradient for part in parts], axis=0)
        by_lengths = gradient[:-1].sum(keepdims=True) if len(logs) == 2 else gradient[:-1]
        prior = logs[:-1] / spread
        return total + float(prior @ prior) / 2, np.append(by_lengths + prior / spread, gradient[-1])

    logs = descend(cost, _logs(start, about), _bounds(len(start.lengths)), iterations)
    return Metric(start.kernel, about * np.exp(logs[:-1]), float(np.exp(logs[-1])))


def _fit_isotropic(kernel: Kernel, blocks: Blocks, typical: float) -> Metric:
    start = _start(kernel, blocks, typical)
    return free_lengths(blocks, start, about=typical, spread=LENGTH_SPREAD, iterations=ITERATIONS)


def _fit_each(given: Kernel | None, data: Standard, blocks: Blocks) -> Metric:
    """A length scale for each input, and the kernel unless it is given."""
    kernel = given or "matern52"
    typical, d = data.typical(kernel), data.x.shape[1]
    drafts = _blocks(data, DRAFT_ROWS, sampled=True) if len(blocks[0][0]) > 1.5 * DRAFT_ROWS else blocks
    noisy = Metric(kernel, np.full(d, typical), 1.0)
    start = _start(kernel, drafts, typical)
    start = min(start._replace(lengths=start.lengths.repeat(d)), noisy, key=partial(_cost, drafts))
    if d > NEWTON_COLUMNS:
        return free_lengths(blocks, start, about=typical, spread=LENGTH_SPREAD, iterations=ITERATIONS)

    enough = ENOUGH * min(len(data.x) / 100, 1) ** 2 if drafts is blocks else 10 * ENOUGH  # on few rows steps are cheap
    best, cost = _refine(drafts, start, typical, enough)
    # A smoother kernel needs shorter length scales for the same correlation, and a rougher one longer ones.
    rivals: dict[Kernel, float] = {} if given else {"squared-exponential": 0.55, "matern32": 1.6}
    for rival, factor in rivals.items():
        other, other_cost = _refine(drafts, best._replace(kernel=rival, lengths=best.lengths * factor), typical, enough)
        if other_cost < cost:
            best = other
            break
    if drafts is blocks:
        return best
    # Small blocks of nearby rows can hide a weak trend, and pass its noise off as fine detail.
    return _refine(blocks, min(best, noisy, key=partial(_cost, blocks)), typical, ENOUGH)[0]


def _cost(blocks: Blocks, metric: Metric) -> float:
    return sum(cost_at(KERNELS[metric.kernel], x, target, metric.lengths, metric.nugget).cost for x, target in blocks)


def _start(kernel: Kernel, blocks: Blocks, typical: float) -> Metric:
    def cost(logs: Floats) -> float:
        lengths, nugget = typical * np.exp(logs[:1]), np.exp(logs[1])
        prior = (logs[0] / LENGTH_SPREAD) ** 2 / 2
        return _cost(blocks, Metric(kernel, lengths, nugget)) + prior

    length, nugget = np.exp(min(starts(blocks[0][1]), key=cost))
    return Metric(kernel, np.array([typical * length]), nugget)


def _refine(blocks: Blocks, start: Metric, typical: float, enough: float) -> tuple[Metric, float]:
    """Newton's method reaches in a few steps what takes L-BFGS dozens."""

    def cost(logs: Floats) -> tuple[float, Floats, Floats]:
        lengths, nugget = typical * np.exp(logs[:-1]), np.exp(logs[-1])
        parts = [likelihood(KERNELS[start.kernel], x, target, lengths, nugget, informed=True) for x, target in blocks]
        total, gradient, information = (sum(part[i] for part in parts) for i in (0, 1, 3))  # type: ignore[misc]
        # The prior is normal below the typical length. Above, its tail is long, so that idle inputs can switch off.
        short, long = np.minimum(logs[:-1], 0), np.maximum(logs[:-1], 0)
        prior = short @ short / (2 * LENGTH_SPREAD**2) + TAIL * np.log1p(long**2 / (2 * TAIL * LENGTH_SPREAD**2)).sum()
        stiffness = 1 / (LENGTH_SPREAD**2 + long**2 / (2 * TAIL))
        pull = np.append(stiffness * logs[:-1], 0)
        if blocks[0][1].noise is None:
            doubt, by_nugget = noise_prior(sum(len(x) for x, _ in blocks), nugget)
            prior, pull[-1] = prior + doubt, by_nugget
        # The information leaves out the curve of the logarithm, which matters where the prior stops an unknown.
        curve = np.minimum(-2 * gradient, 2 * pull).clip(0) + np.append(stiffness, 0.01)
        return total + prior, gradient + pull, information + np.diag(curve)

    bounds = _bounds(len(start.lengths))
    logs, value = newton(cost, _logs(start, typical).clip(*bounds.T), bounds, enough=enough)
    return Metric(start.kernel, typical * np.exp(logs[:-1]), float(np.exp(logs[-1]))), value


def _fit_mixing(blocks: Blocks, start: Metric) -> Metric:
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
        return Metric(start.kernel, lengths, float(np.exp(unknowns[1])), mixing)

    def cost(unknowns: Floats) -> tuple[float, Floats]:
        kernel, lengths, nugget, mixing = unpack(unknowns)
        gradient = np.append([0, 0], unknowns[2:])
        total = float(gradient @ gradient) / 2
        for x, target in blocks:
            scaled = x / lengths
            at = likelihood(KERNELS[kernel], scaled if mixing is None else scaled @ mixing, target, np.ones(1), nugget)
            by_lengths = at.gradient[:-1]
            if mixing is not None and at.by_rows is not None:
                by_mixing = scaled.T @ at.by_rows
                by_lengths = -np.sum(by_mixing * mixing, axis=1)
                gradient[2 + d :] += step * by_mixing.ravel()
            gradient[: 2 + d] += np.append([by_lengths.sum(), at.gradient[-1]], AXIS_SPREAD * by_lengths)
            total += at.cost
        return total, gradient

    bounds = np.array([(-3, 3), np.log(NUGGET_BOUNDS)] + [(-12, 12)] * (d + mixed))
    unknowns = np.append([0, np.log(start.nugget)], np.zeros(d + mixed))
    return unpack(descend(cost, unknowns, bounds, MIXING_ITERATIONS))


def _blocks(data: Standard, most: int, *, sampled: bool) -> Blocks:
    """Groups of nearby rows, to be treated as independent.

    Many rows are `sampled`: first a block from everywhere, which sees the broad shape, then a few local ones.
    """
    rows, rng = np.arange(len(data.x)), np.random.default_rng(0)
    if sampled and len(rows) > (1 + SAMPLED_BLOCKS) * most:
        local = partition.leaves(partition.grow(data.x, rows, most))
        groups = [rng.permutation(rows)[:most], *(local[i] for i in rng.permutation(len(local))[:SAMPLED_BLOCKS])]
    else:
        groups = partition.leaves(partition.grow(data.x, rows, most))
    return [(data.x[group], data.target.at(group)) for group in groups]


def _logs(metric: Metric, about: Floats | float) -> Floats:
    return np.log(np.append(metric.lengths / about, metric.nugget))


def _bounds(lengths: int) -> Floats:
    return np.log([LENGTH_BOUNDS] * lengths + [NUGGET_BOUNDS])
