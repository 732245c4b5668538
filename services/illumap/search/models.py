"""A study's models: refitted on a schedule, and conditioned on every sample in between."""

from collections.abc import Callable

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.models import MAX_ROWS, Hyperparameters, ModelOptions
from illumap.gp.posterior import Normal, Posterior
from illumap.search.history import History

Fit = Callable[[str, int, ModelOptions], Hyperparameters]
"""Fits the named value on the study's first so many samples."""

GROWTH = 1.25  # refit when the samples have grown by this factor


class Models:
    """The models at one moment of a study. They depend on the samples alone, so a restart gives the same ones."""

    def __init__(self, history: History, fit: Fit, options: ModelOptions) -> None:
        self._history = history
        self._fit = fit
        self._options = options
        self._posteriors: dict[str, Posterior] = {}

    def __getitem__(self, name: str) -> Posterior:
        if name not in self._posteriors:
            history = self._history
            known = np.flatnonzero(np.isfinite(history.values[name]))[:MAX_ROWS]
            hyperparameters = self._fit(name, int(known[_last_refit(len(known)) - 1]) + 1, self._options)
            inputs = history.space.inputs(history.points(known))
            self._posteriors[name] = Posterior(hyperparameters, inputs, history.values[name][known])
        return self._posteriors[name]

    def mean(self, name: str, points: Floats) -> Floats:
        return self[name].mean(self._history.space.inputs(points))

    def predict(self, name: str, points: Floats) -> Normal:
        return self[name].predict(self._history.space.inputs(points))


def _last_refit(samples: int) -> int:
    refit = min(samples, 16)
    while (following := 8 * int(np.ceil(refit * GROWTH / 8))) <= samples and refit >= 16:
        refit = following
    return refit
