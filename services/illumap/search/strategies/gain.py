"""What evaluating a design is expected to add to the QD score.

It is the sum over cells of the chance of landing there times the expected improvement on the cell's elite
(Kent, Gaier, Mouret and Branke 2024). The sum is taken over a fixed set of draws from the feature models,
so its cost is the same for any number and shape of cells.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri
from scipy.stats import qmc

from illumap.arrays import Floats, Ints
from illumap.contracts.definitions import Constraint
from illumap.gp.kernels import squared_distances
from illumap.search.history import History
from illumap.search.models import Models
from illumap.search.strategies.hazard import safety
from illumap.search.task import Task

DRAWS = 32
# In an empty cell, the expected improvement is just the mean, and nothing would be learned about the objective.
OPTIMISM = 1.0  # standard deviations
REACH = 0.7
CAUTION = 8  # the power of a design's safety: cells that only failures would reach stay empty, and so tempting


class Prospects(NamedTuple):
    cells: Ints
    """(points, draws): where each point may land. The first draw is the features' mean."""
    gains: Floats
    """(points, draws): the expected improvement there."""
    log_chance: Floats
    """(points,): of being evaluated and meeting the constraints."""


class Gain:
    def __init__(self, task: Task, history: History, models: Models, rng: np.random.Generator) -> None:
        self._task, self._models = task, models
        self.cells = task.cells()
        self._safety = safety(task.definition, history)
        self._draws = ndtri(qmc.Sobol(len(task.ranges), rng=rng).random(DRAWS).clip(1e-3, 1 - 1e-3))
        self._draws[0] = 0

        feasible = task.feasible(models.estimates)
        quality = task.quality(models.estimates)[feasible]
        # An empty cell counts as one of quality 0, or less while no sample is as good as that.
        self._bars = np.full(self.cells.total, min(0.0, quality.max() - 0.25) if len(quality) else 0.0)
        np.maximum.at(self._bars, self.cells.locate(task.measures(models.estimates)[feasible]), quality)

    def __call__(self, points: Floats) -> Prospects:
        task, definition = self._task, self._task.definition
        means, stds = self._beliefs(points)
        drawn = {
            f.name: (means[f.name][:, None] + stds[f.name][:, None] * draws).ravel()
            for f, draws in zip(definition.features, self._draws.T, strict=True)
        }
        cells = self.cells.locate(task.measures(drawn)).reshape(len(points), DRAWS)
        spread = stds[definition.objective.name][:, None] / abs(task.best - task.worst) + 1e-12
        z = (task.quality(means)[:, None] - self._bars[cells]) / spread
        gains = spread * np.maximum(z * ndtr(z) + np.exp(-0.5 * z**2) / np.sqrt(2 * np.pi), 0)
        log_chance = CAUTION * np.log(self._safety(points) + 1e-6)
        for constraint in definition.constraints:
            log_chance += _log_within(constraint, means[constraint.name], stds[constraint.name])
        return Prospects(cells, gains, log_chance)

    def _beliefs(self, points: Floats) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """The mean and standard deviation of each value by which the points would compete."""
        models, needed = self._models, self._task.definition.needed
        objective = self._task.definition.objective
        means = dict(self._task.exact(points)) if set(needed) & set(models.cheap) else {}
        stds = dict.fromkeys(means, np.zeros(len(points)))
        for name in needed:
            if name not in means:
                means[name], variance = models.predict(name, points, rough=True)
                # What a model of a deterministic value calls noise is detail that it can't resolve. That counts.
                detail = 0 if name in models.noisy else models[name].hyperparameters.noise
                stds[name] = np.sqrt(variance + detail)
                if name == objective.name:
                    means[name] += (OPTIMISM if objective.goal == "max" else -OPTIMISM) * np.sqrt(variance)
        return means, stds


class Claims:
    """The designs that are out or chosen. Another in the same cell, or close to one, is worth less."""

    def __init__(self, cells: int, sampled: Floats) -> None:
        self._unclaimed = np.ones(cells)
        self._sampled = sampled

    def add(self, points: Floats, cells: Ints) -> Callable[[Floats], Floats]:
        """Returns the log of the discount for being close to these points."""
        for draws in cells:
            landed, times = np.unique(draws, return_counts=True)
            self._unclaimed[landed] *= 1 - 0.99 * times / DRAWS
        # Close means well within the distance to the nearest sample, which shrinks as the search narrows in.
        reach = REACH**2 * squared_distances(points, self._sampled).min(axis=1) + 1e-12

        def crowding(others: Floats) -> Floats:
            squares = squared_distances(others, points) / reach
            return np.log(squares.clip(1e-12, 1)).sum(axis=1)

        return crowding

    def worth(self, prospects: Prospects) -> Floats:
        """(points,): the log of the expected gain in what is left of the cells."""
        gain = np.mean(prospects.gains * self._unclaimed[prospects.cells], axis=1)
        return np.log(gain + 1e-300) + prospects.log_chance


def _log_within(constraint: Constraint, mean: Floats, std: Floats) -> Floats:
    """The log chance of meeting the constraint. It keeps a slope far outside, which leads the search back in."""
    low = -np.inf if constraint.low is None else constraint.low
    high = np.inf if constraint.high is None else constraint.high
    std = std + 1e-9 * abs(mean) + 1e-9 * (abs(low if constraint.high is None else high) or 1e-50)
    below, above = (low - mean) / std, (high - mean) / std
    # The normal distribution is accurate in its lower tail only, so mirror what lies in the upper one.
    inner, outer = log_ndtr(np.minimum(above, -below)), log_ndtr(np.minimum(below, -above))
    return inner + np.log1p(-np.exp(np.minimum(outer - inner, -1e-12)))
