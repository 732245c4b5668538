"""A study's models: refitted on a schedule, and conditioned on every sample in between."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.definitions import Definition
from illumap.contracts.models import MAX_ROWS, Hyperparameters, ModelOptions
from illumap.gp.posterior import Normal, Posterior
from illumap.search.history import History, Values
from illumap.search.repeats import noisy_values
from illumap.search.task import exact, phenotypes_of, usable

Fit = Callable[[str, int, ModelOptions], Hyperparameters]
"""Fits the named value on the usable ones among the study's first so many samples."""

GROWTH = 1.25  # refit when the samples have grown by this factor
NUDGE = 1e-6


class Models:
    """The models at one moment of a study. They depend on the samples alone, so a restart gives the same ones."""

    def __init__(self, definition: Definition, history: History, fit: Fit, options: ModelOptions) -> None:
        self._definition = definition
        self._history = history
        self._fit = fit
        self._options = options
        self._phenotypes = phenotypes_of(definition)
        self._posteriors: dict[str, Posterior] = {}

    def __getitem__(self, name: str) -> Posterior:
        if name not in self._posteriors:
            history = self._history
            known = usable(self._definition, history.values) & np.isfinite(history.values[name])
            rows = np.flatnonzero(known)[:MAX_ROWS]
            hyperparameters = self._fit(name, int(rows[_last_refit(len(rows)) - 1]) + 1, self._options)
            inputs = self.inputs(history.points(rows))
            self._posteriors[name] = Posterior(hyperparameters, inputs, history.values[name][rows])
        return self._posteriors[name]

    def inputs(self, points: Floats) -> Floats:
        space = self._history.space
        return self._phenotypes(space.designs(points)) if self._phenotypes else space.inputs(points)

    def mean(self, name: str, points: Floats) -> Floats:
        return self[name].mean(self.inputs(points))

    def predict(self, name: str, points: Floats, *, rough: bool = False) -> Normal:
        return self[name].predict(self.inputs(points), rough=rough)

    def slopes(self, names: Sequence[str], points: Floats) -> Values:
        """(n, parameters) for each name: the gradient of the mean, which is 0 along choices."""
        space, inputs = self._history.space, self.inputs(points)
        by_inputs = {name: self[name].slope(inputs) for name in names}
        if self._phenotypes:  # the chain rule, with a small step along each parameter towards the middle
            steps = np.where(points < 0.5, NUDGE, -NUDGE)
            nudged = self.inputs((points[:, None] + steps[:, None] * np.eye(len(space))).reshape(-1, len(space)))
            changes = nudged.reshape(*points.shape, inputs.shape[1]) - inputs[:, None]
            return {name: np.einsum("npi,ni->np", changes, slope) / steps for name, slope in by_inputs.items()}
        slopes, ordered = {name: np.zeros_like(points) for name in names}, ~space.categorical
        for name, slope in by_inputs.items():
            slopes[name][:, ordered] = slope[:, : ordered.sum()]
        return slopes

    @cached_property
    def cheap(self) -> list[str]:
        """The values that can be computed, and so need no model."""
        space = self._history.space
        return list(exact(self._definition, space, np.full((1, len(space)), 0.5)))

    @cached_property
    def noisy(self) -> list[str]:
        return [name for name in noisy_values(self._definition, self._history) if name not in self.cheap]

    @cached_property
    def estimates(self) -> Values:
        """The samples' values, each noisy one replaced by its model's mean, which also weighs the neighbours."""
        values = dict(self._history.values)
        known = usable(self._definition, values)
        for name in self.noisy if known.any() else []:
            values[name] = values[name].copy()
            values[name][known] = self.mean(name, self._history.points(known))
        return values


def _last_refit(samples: int) -> int:
    refit = min(samples, 16)
    while (following := 8 * int(np.ceil(refit * GROWTH / 8))) <= samples and refit >= 16:
        refit = following
    return refit
