"""The default strategy: evaluate the designs that are expected to add most to the QD score."""

import numpy as np

from illumap.arrays import Floats, Ints
from illumap.contracts.models import ModelOptions
from illumap.search import repeats
from illumap.search.elites import Elites
from illumap.search.focus import confine
from illumap.search.gain import DRAWS, Gain
from illumap.search.history import History
from illumap.search.models import Models
from illumap.search.strategies.illumination import gaussian, iso_line
from illumap.search.strategies.strategy import Strategy
from illumap.search.task import usable

GENERATIONS, CHILDREN = 48, 128
NICHES = 256
PARENTS = 64
ROUNDS = 64
PROBES = 2


class ExpectedGain(Strategy):
    model_options = ModelOptions(block=256)

    def choose(self, history: History, models: Models, count: int, rng: np.random.Generator) -> Floats:
        space, gain = history.space, Gain(self.task, history, models, rng)
        unclaimed = np.ones(gain.cells.total)
        if len(history.pending):
            _claim(unclaimed, gain(space.points(history.designs[history.pending])).cells)

        depth = -(-max(NICHES, 4 * count) // gain.cells.total)
        elites = Elites(gain.cells.total * depth, len(space))
        points = history.points()
        for _ in range(GENERATIONS):
            points = space.legalise(confine(points, history), rng)
            prospects = gain(points)
            niches = prospects.cells[:, 0] * depth + rng.integers(depth, size=len(points))
            elites.add(points, prospects.worth(unclaimed), niches)
            parents = elites.points[np.argsort(-elites.scores)[: max(PARENTS, count)]]
            children = max(CHILDREN, count // 8) // 2
            points = np.vstack([iso_line(parents, children, rng), gaussian(parents, children, rng)])

        points = elites.points[repeats.is_new(space.designs(elites.points), history)]
        prospects, left = gain(points), np.ones(len(points), dtype=bool)
        chosen: list[int] = []
        while left.any() and len(chosen) < count:
            order = np.argsort(-prospects.worth(unclaimed))
            best = order[left[order]][: -(-count // ROUNDS)]
            _claim(unclaimed, prospects.cells[best])
            left[best] = False
            chosen += best.tolist()
        return points[chosen[:count]]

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


def _claim(unclaimed: Floats, cells: Ints) -> None:
    for draws in cells:
        landed, times = np.unique(draws, return_counts=True)
        unclaimed[landed] *= 1 - 0.99 * times / DRAWS
