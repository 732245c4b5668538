"""The one loop of every study: a space-filling start, then the strategy's batches."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from illumap.arrays import Floats
from illumap.contracts.definitions import Definition
from illumap.contracts.strategies import MODEL_FREE
from illumap.search.history import History, Values
from illumap.search.models import Fit, Models
from illumap.search.strategies import STRATEGIES, Strategy
from illumap.search.task import Task, usable


class Batch(NamedTuple):
    designs: Floats
    predicted: Values
    """What the models expected before the evaluation, which is the honest measure of their error."""


class Search:
    """Chooses a study's designs. The same seed and history give the same batch."""

    def __init__(self, definition: Definition, fit: Fit) -> None:
        self.definition = definition
        self.kind = STRATEGIES[definition.strategy.name]
        self._fit = lru_cache(maxsize=64)(fit)
        self._strategy: Strategy | None = None

    def models(self, history: History) -> Models:
        return Models(history, self._fit, self.kind.model_options)

    def estimates(self, history: History) -> Values:
        """The values by which the samples compete for cells."""
        return history.values

    def propose(self, history: History, count: int) -> Batch:
        definition, space = self.definition, history.space
        if self._strategy is None:
            if usable(definition, history.values).sum() < definition.strategy.initial:
                return Batch(space.designs(self._sobol(history, count)), {})
            self._strategy = self.kind(Task.of(definition, history))

        models = self.models(history)
        rng = np.random.default_rng([definition.seed, len(history.designs)])
        points = self._strategy.choose(history, models, count, rng)
        if len(points) < count:  # nothing feasible is known yet, or the map has too few cells
            points = np.vstack([points, rng.random((count - len(points), len(space)))])
        designs = space.designs(points)
        modelled = [] if definition.strategy.name in MODEL_FREE else definition.needed
        return Batch(designs, {name: models.mean(name, space.points(designs)) for name in modelled})

    def _sobol(self, history: History, count: int) -> Floats:
        sequence = qmc.Sobol(len(history.space), rng=self.definition.seed)
        first = sequence.random(1)  # SciPy warns unless the first draw is a power of two
        if start := len(history.designs):
            return sequence.fast_forward(start - 1).random(count)
        return np.vstack([first, sequence.random(count - 1)])
