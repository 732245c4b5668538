"""Holding rows out."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri, stdtrit

from illumap.arrays import Bools, Floats, Ints
from illumap.gp.posterior import Normal
from illumap.surrogate.precedence import give_way

NARROWEST = 0.8
FEWEST_ROWS = 10  # different ones; with fewer, held-out errors are too few to go by


def repeats(x: Floats) -> Ints:
    """For each row, the first row that has the same inputs, to a millionth of their range."""
    low, extent = x.min(axis=0), np.ptp(x, axis=0)
    # Rounding errors are far below the step, and the odd factor keeps round numbers away from its edges.
    steps = ((x - low) * (999_983 / np.where(extent > 1e-140, extent, 1)) + 0.37).astype(np.int32)
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(row.tobytes(), i) for i, row in enumerate(steps)])


def deal(groups: Ints, y: Floats, count: int) -> Bools:
    """(folds, n): which rows each fold holds out. Repeats stay together, or each would give the other away.

    Every fold gets its share of low and high targets. Otherwise a fold of high ones would leave a low mean
    behind, and a model that knows nothing would rank worse than chance.
    """
    _, group = np.unique(groups, return_inverse=True)
    levels = np.bincount(group, y) / np.bincount(group)
    count, rng = min(count, len(levels)), np.random.default_rng(0)
    order = np.lexsort((rng.random(len(levels)), levels))
    fold = np.empty(len(levels), dtype=int)
    fold[order] = rng.random((-(-len(levels) // count), count)).argsort(axis=1).ravel()[: len(levels)]
    return fold[group] == np.arange(count)[:, None]


def held_out(folds: Bools, predict: Callable[[Ints, Ints], Normal]) -> Normal:
    """Every row's prediction, by a function of the rows to learn from and the rows to predict."""
    mean, variance = np.empty((2, folds.shape[1]))
    for held in folds:
        give_way()
        mean[held], variance[held] = predict(np.flatnonzero(~held), np.flatnonzero(held))
    return Normal(mean, variance)


def widening(errors: Floats, variances: Floats) -> float:
    """The factor on standard deviations with which they describe these held-out errors."""
    scores = abs(errors) / np.sqrt(np.maximum(variances, 1e-300))
    # One fold that went astray should not widen every interval.
    scores = np.minimum(scores, 2 * np.quantile(scores, 0.9))
    factor = float(np.sqrt(np.mean(scores**2))) * _student(len(scores))
    # The folds have also made choices, which flatters them. So they narrow an interval only halfway.
    return max(factor, factor**0.5, NARROWEST)


def least_widening(rows: int) -> float:
    """For a variance estimated from so few rows, beside a mean and a length."""
    free = max(rows - 3, 3)
    return float(np.sqrt(1 + 3 / free)) * _student(free)


def _student(free: int) -> float:
    """Student's 95% interval over the normal one."""
    return float(stdtrit(free, 0.975) / ndtri(0.975))
