"""The default strategy: evaluate the designs that are expected to add most to the QD score."""

import math

import numpy as np

from illumap.arrays import Floats, Ints
from illumap.contracts.models import ModelOptions
from illumap.search import repeats
from illumap.search.elites import Elites
from illumap.search.focus import confine
from illumap.search.gain import Claims, Gain
from illumap.search.history import History
from illumap.search.models import Models
from illumap.search.strategies.climbing import Climb
from illumap.search.strategies.strategy import Strategy
from illumap.search.task import usable

GENERATIONS, CHILDREN = 48, 128
PARENTS = 128, 24  # in the first generation and in the last
NICHES = 256
ROUNDS = 64  # a larger batch is picked several designs at a time
PROBES = 2


class ExpectedGain(Strategy):
    model_options = ModelOptions(mixing=True, block=256)

    def choose(self, history: History, models: Models, count: int, rng: np.random.Generator) -> Floats:
        space, gain = history.space, Gain(self.task, history, models, rng)
        claims, pending = Claims(gain.cells.total, history.points()), space.points(history.designs[history.pending])
        crowding = claims.add(pending, gain(pending).cells)

        # MAP-Elites on the expected gain. A small map is given several niches a cell, to keep enough candidates.
        depth = math.ceil(max(NICHES, 4 * count) / gain.cells.total)
        elites, mutate = Elites(gain.cells.total * depth, len(space)), Climb(self.task, history, models)
        points, candidates = history.points(), []
        for generation, parents in enumerate(np.geomspace(*PARENTS, GENERATIONS).astype(int)):
            points = space.legalise(confine(points, history), rng)
            prospects = gain(points)
            niches = prospects.cells[:, 0] * depth + rng.integers(depth, size=len(points))
            elites.add(points, claims.worth(prospects) + crowding(points), niches)
            if generation % 8 == 1:  # earlier elites are less alike than the last
                candidates.append(elites.best(PARENTS[1]))
            points = mutate(elites.best(max(parents, count * 3 // 2)), max(CHILDREN, count // 8), rng)
        points = np.vstack([elites.best(max(NICHES, 2 * count)), *candidates])
        points = points[repeats.is_new(space.designs(points), history)]

        # The best candidate, then the best given that one, and so on.
        prospects, discount, chosen = gain(points), crowding(points), np.empty(0, dtype=np.int64)
        while left := min(count, len(points)) - len(chosen):
            best = np.argsort(-claims.worth(prospects) - discount)[: min(math.ceil(count / ROUNDS), left)]
            discount += claims.add(points[best], prospects.cells[best])(points)
            discount[best] = -np.inf
            chosen = np.append(chosen, best)
        return points[chosen]

    def repeat(self, history: History, models: Models, count: int, rng: np.random.Generator) -> Ints:
        """Two designs, once a model finds scatter: only a repeat tells noise from a rough function."""
        definition = self.task.definition
        if not repeats.may_be_noisy(definition):
            return history.sampled[:0]
        known = usable(definition, history.values)
        trials = np.concatenate([history.sampled[known], history.pending])
        first = repeats.originals(history.designs[trials])
        wanted = PROBES - np.sum(first != np.arange(len(trials)))
        scattered = any(
            models[name].hyperparameters.noise > 1e-3 * history.values[name][known].var() > 0
            for name in self.modelled(models)
        )
        single = np.bincount(first, minlength=len(trials))[: known.sum()] == 1
        return history.sampled[known][single][: min(max(wanted, 0), count) if scattered else 0]

    def modelled(self, models: Models) -> list[str]:
        return [name for name in self.task.definition.needed if name not in models.cheap]
