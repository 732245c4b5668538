"""MAP-Elites (Mouret and Clune 2015) on evaluated designs, with no model."""

from dataclasses import replace

import numpy as np

from illumap.arrays import Floats, Ints
from illumap.search import repeats
from illumap.search.elites import Elites
from illumap.search.history import History, Values
from illumap.search.models import Models
from illumap.search.strategies.focus import confine
from illumap.search.strategies.illumination import MUTATIONS
from illumap.search.strategies.strategy import Strategy
from illumap.search.task import Task

RETESTS = 0.25  # of a noisy study's evaluations


class MapElites(Strategy):
    """Keeps its archive between batches only to save time: one built afresh is the same."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._cells = task.cells()
        self._elites = Elites(self._cells.total, 2)  # each elite's trial, and how often it was evaluated
        self._added = self._averaged = 0
        self._noisy = False

    def choose(self, history: History, models: Models, count: int, rng: np.random.Generator) -> Floats:
        space, trials = history.space, self.elites(history)[0]
        if len(trials) > 8 * count:  # converting every elite would cost more than the batch
            trials = rng.choice(trials, 8 * count, replace=False)
        if not len(trials):
            return space.legalise(confine(rng.random((count, len(space))), history), rng)
        parents = confine(space.points(history.designs[trials]), history)
        children = MUTATIONS[self.settings.mutation](parents, count, rng)
        return space.legalise(confine(children, history), rng)

    def repeat(self, history: History, models: Models, count: int, rng: np.random.Generator) -> Ints:
        """Elites, the least tested most often, so that a lucky one loses its cell."""
        trials, tests = self.elites(history)
        if not (self._noisy and len(trials)):
            return trials[:0]
        odds = 1 / tests**2
        return rng.choice(trials, min(rng.binomial(count, RETESTS), len(trials)), False, odds / odds.sum())

    def modelled(self, models: Models) -> list[str]:
        return []

    def elites(self, history: History) -> tuple[Ints, Ints]:
        """The trial of each elite, and the number of its evaluations."""
        # Means over repeats need a pass over all samples. It is made each time that they have grown by
        # about a tenth, which keeps the cost of a batch from growing with them.
        dropped = max(len(history).bit_length() - 4, 0) if len(history) > 1024 else 0
        settled = len(history) >> dropped << dropped
        if settled > self._averaged and repeats.may_be_noisy(self.task.definition):
            early = replace(history, sampled=history.sampled[:settled], values=history.told(slice(settled)))
            was_noisy, self._noisy = self._noisy, bool(repeats.noisy_values(self.task.definition, early))
            if self._noisy or was_noisy:
                self._elites, self._added = Elites(self._cells.total, 2), settled
                self._add(early.sampled, *repeats.means(self.task.definition, early))
            self._averaged = settled
        if len(trials := history.sampled[self._added :]):
            self._add(trials, history.told(slice(self._added, None)), np.ones_like(trials))
            self._added = len(history)
        trials, tests = self._elites.points.astype(np.int64).T
        return trials, tests

    def _add(self, trials: Ints, values: Values, tests: Ints) -> None:
        task, keep = self.task, self.task.feasible(values)
        rows = np.stack([trials, tests], axis=1, dtype=float)
        self._elites.add(rows[keep], task.quality(values)[keep], self._cells.locate(task.measures(values)[keep]))
