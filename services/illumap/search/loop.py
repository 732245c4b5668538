"""The one loop of every study: a space-filling start, then the strategy's batches."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from illumap.arrays import Floats
from illumap.contracts.definitions import Definition
from illumap.contracts.strategies import MODEL_FREE
from illumap.search import repeats
from illumap.search.history import History, Values
from illumap.search.models import Fit, Models
from illumap.search.strategies import STRATEGIES, Strategy
from illumap.search.task import Task, usable


class Batch(NamedTuple):
    designs: Floats
    predicted: Values
    """What the models expected before the evaluation, which is the honest measure of their error.

    It holds only the values that the strategy models.
    """


class Search:
    """Chooses a study's designs. The same seed and history give the same batch."""

    def __init__(self, definition: Definition, fit: Fit) -> None:
        self.definition = definition
        self.kind = STRATEGIES[definition.strategy.name]
        self._model_free = definition.strategy.name in MODEL_FREE
        self._fit = lru_cache(maxsize=64)(fit)
        self._strategy: Strategy | None = None

    def models(self, history: History) -> Models:
        return Models(self.definition, history, self._fit, self.kind.model_options)

    def estimates(self, history: History) -> Values:
        """The values by which the samples compete for cells. Those that are not noisy are the history's own."""
        return repeats.means(self.definition, history)[0] if self._model_free else self.models(history).estimates

    def propose(self, history: History, count: int) -> Batch:
        definition, space, models = self.definition, history.space, self.models(history)
        rng = np.random.default_rng([definition.seed, len(history.designs)])
        if self._strategy is None and usable(definition, history.values).sum() >= definition.strategy.initial:
            self._strategy = self.kind(Task.of(definition, history))
        if self._strategy is None:
            return Batch(self._renew(space.designs(self._sobol(history, count)), history, count, rng), {})

        designs = history.designs[self._strategy.repeat(history, models, count, rng)]
        if left := count - len(designs):
            chosen = space.designs(self._strategy.choose(history, models, left, rng))
            designs = np.vstack([self._renew(chosen, history, left, rng), designs])
        points = space.points(designs)
        return Batch(designs, {name: models.mean(name, points) for name in self._strategy.modelled(models)})

    def _renew(self, designs: Floats, history: History, count: int, rng: np.random.Generator) -> Floats:
        """Replaces designs that were handed out before, unless evaluations are too cheap to be worth the look."""
        if self._model_free:
            return designs
        return repeats.fill(designs[repeats.is_new(designs, history)], history, count, rng)

    def _sobol(self, history: History, count: int) -> Floats:
        sequence = qmc.Sobol(len(history.space), rng=self.definition.seed)
        first = sequence.random(1)  # SciPy warns unless the first draw is a power of two
        if start := len(history.designs):
            return sequence.fast_forward(start - 1).random(count)
        return np.vstack([first, sequence.random(count - 1)])
