"""The default strategy: evaluate the designs that are expected to add most to the QD score."""

import math

import numpy as np

from illumap.arrays import Floats, Ints
from illumap.contracts.models import ModelOptions
from illumap.search import repeats
from illumap.search.elites import Elites
from illumap.search.history import History
from illumap.search.models import Models
from illumap.search.strategies.climbing import Climb
from illumap.search.strategies.focus import confine
from illumap.search.strategies.gain import Claims, Gain
from illumap.search.strategies.strategy import Strategy
from illumap.search.task import usable

GENERATIONS, CHILDREN = 48, 128
PARENTS = 128, 24  # in the first generation and in the last
NICHES = 256
ROUNDS = 64  # a larger batch is picked several designs at a time
PROBES = 2
SCATTER = 1e-3  # of a value's variance
UNBELIEVABLE = 3  # standard deviations of the noise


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
        points = np.vstack([elites.best(max(NICHES, 4 * count)), *candidates])
        points = points[repeats.is_new(space.designs(points), history)]

        # The best candidate, then the best given that one, and so on.
        prospects, discount, chosen = gain(points), crowding(points), np.empty(0, dtype=np.int64)
        niches = prospects.cells[:, 0] * depth + rng.integers(depth, size=len(points))
        while left := min(count, len(points)) - len(chosen):
            order = np.argsort(-claims.worth(prospects) - discount)[: len(points) - len(chosen)]
            leaders = np.sort(np.unique(niches[order], return_index=True)[1])
            best = order[leaders[: min(math.ceil(count / ROUNDS), left)]]
            discount += claims.add(points[best], prospects.cells[best])(points)
            discount[best] = -np.inf
            chosen = np.append(chosen, best)
        return points[chosen]

    def repeat(self, history: History, models: Models, count: int, rng: np.random.Generator) -> Ints:
        """The luckiest samples: two once a model finds scatter, since only a repeat tells noise from a rough
        function, and under noise any that is too good to believe."""
        task, modelled = self.task, self.modelled(models)
        if not (modelled and repeats.may_be_noisy(task.definition)):
            return history.sampled[:0]
        known = usable(task.definition, history.values)
        trials, told = history.sampled[known], history.told(known)
        first = repeats.originals(history.designs[np.append(trials, history.pending)])
        single = np.flatnonzero(np.bincount(first, minlength=len(trials))[: len(trials)] == 1)

        name = modelled[0]  # the objective, unless that is cheap
        residuals = told[name] - models.mean(name, history.points(known))
        luck = (residuals * np.sign(task.best - task.worst))[single] / np.sqrt(models[name].hyperparameters.noise)
        wanted = np.sum(luck > UNBELIEVABLE) if name in models.noisy else 0
        if any(models[n].hyperparameters.noise > SCATTER * told[n].var() and np.ptp(told[n]) for n in modelled):
            wanted = max(wanted, PROBES - np.sum(first != np.arange(len(first))))
        return trials[single[np.argsort(-luck)[: min(wanted, count)]]]

    def modelled(self, models: Models) -> list[str]:
        return [name for name in self.task.definition.needed if name not in models.cheap]
