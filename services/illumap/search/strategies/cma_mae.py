"""CMA-MAE (Fontaine and Nikolaidis 2023) on pyribs' emitters, for asks and tells that keep to no generations.

pyribs takes seconds to import, so it waits for a study that uses it.
"""

from typing import TYPE_CHECKING

import numpy as np

from illumap.arrays import Floats
from illumap.search.history import History
from illumap.search.models import Models
from illumap.search.strategies.focus import confine
from illumap.search.strategies.illumination import SIGMA
from illumap.search.strategies.map_elites import MapElites
from illumap.search.task import EPSILON, Task, centroids

if TYPE_CHECKING:
    from illumap.search.pyribs import archives, emitters

LEARNING_RATE = 0.01
POPULATION = 36
QUORUM = 27  # with so many results, a generation need not wait for the rest
MAX_EMITTERS = 128
MAX_FULL_COVARIANCE = 100  # parameters; beyond that, only variances are adapted
STRAY_COST = 10  # for the squared distance by which a solution had to be moved back within bounds


def archive_of(task: Task, **options: float) -> "archives.ArchiveBase":
    """An empty pyribs archive of points, with the task's cells."""
    from illumap.search.pyribs import archives

    definition, dims = task.definition, len(task.ranges)
    common = {"solution_dim": len(task.space), "ranges": [(0.0, 1.0)] * dims, **options}
    if definition.archive.kind == "grid":
        return archives.GridArchive(dims=definition.bins, epsilon=EPSILON, **common)
    return archives.CVTArchive(centroids=centroids(definition.archive.cells, dims), **common)


class Generation:
    """One emitter's solutions, from its ask to its tell."""

    def __init__(self, emitter: "emitters.EvolutionStrategyEmitter") -> None:
        self.emitter = emitter
        self.solutions = emitter.ask()
        self.trials: list[int] = []
        self.strays: list[float] = []
        self.improvements: dict[int, float] = {}
        """Of the trials that were told; NaN for one that can't be an elite."""

    def following(self) -> "Generation":
        if self.improvements:
            gains = np.array([self.improvements.get(trial, np.nan) for trial in self.trials])
            gains = np.nan_to_num(gains, nan=gains[np.isfinite(gains)].min(initial=0) - 1)
            gains -= STRAY_COST * np.array(self.strays)
            # The improvement ranker reads `value` alone.
            measures = np.zeros((POPULATION, self.emitter.archive.measure_dim))
            self.emitter.tell(self.solutions, gains, measures, {"status": gains > 0, "value": gains})
        return Generation(self.emitter)


class CmaMae(MapElites):
    replayed = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._archive: archives.ArchiveBase | None = None
        self._generations: list[Generation] = []  # the oldest first
        self._waiting: dict[int, Generation] = {}
        self._read = 0
        self._focus: list[int] = []

    def choose(self, history: History, models: Models, count: int, rng: np.random.Generator) -> Floats:
        if not len(self.elites(history)[0]):
            return super().choose(history, models, count, rng)
        self._absorb(history)
        if (focus := history.focus.tolist()) != self._focus:
            self._focus, self._generations = focus, []

        batch = np.empty((count, len(history.space)))
        done, first = 0, len(history.designs)
        while done < count:
            generation = self._open_generation(history, rng)
            solutions = generation.solutions[len(generation.trials) :][: count - done]
            points = confine(solutions.clip(0, 1), history)
            trials = range(first + done, first + done + len(points))
            generation.trials += trials
            generation.strays += np.sum((solutions - points) ** 2, axis=1).tolist()
            self._waiting |= dict.fromkeys(trials, generation)
            batch[done : done + len(points)] = points
            done += len(points)
        return history.space.legalise(batch, rng)

    def _absorb(self, history: History) -> None:
        """Adds the new samples to the annealed archive, and notes by how much each beat its cell's threshold."""
        task, new = self.task, slice(self._read, None)
        told = history.told(new)
        keep, quality = task.feasible(told), task.quality(told)
        if self._archive is None:  # emitters restart from its elites, so the first samples must get in
            lowest = min(0.0, float(quality[keep].min()) * 1.01 - 0.01)
            self._archive = archive_of(
                task, learning_rate=LEARNING_RATE, threshold_min=lowest, seed=task.definition.seed
            )
        gains = np.full(len(keep), np.nan)
        if keep.any():
            added = self._archive.add(history.points(new)[keep], quality[keep], task.measures(told)[keep])
            gains[keep] = added["value"]
        for trial, gain in zip(history.sampled[new].tolist(), gains.tolist(), strict=True):
            if generation := self._waiting.pop(trial, None):
                generation.improvements[trial] = gain
        self._read = len(history)

    def _open_generation(self, history: History, rng: np.random.Generator) -> Generation:
        """One with solutions left to hand out. It never waits: if all emitters do, another starts."""
        generations = self._generations
        if generations and len(generations[-1].trials) < POPULATION:
            return generations[-1]
        ready = (g for g in generations if len(g.improvements) >= QUORUM and g.trials[-1] < len(history.designs))
        if ended := next(ready, generations[0] if len(generations) == MAX_EMITTERS else None):
            generations.remove(ended)
            generations.append(ended.following())
        else:
            from illumap.search.pyribs import emitters

            start = rng.choice(history.focus if len(history.focus) else self.elites(history)[0])
            emitter = emitters.EvolutionStrategyEmitter(
                self._archive,
                x0=history.space.points(history.designs[[start]])[0],
                sigma0=SIGMA,
                ranker="imp",
                es="cma_es" if len(history.space) <= MAX_FULL_COVARIANCE else "sep_cma_es",
                selection_rule="mu",
                restart_rule="basic",
                batch_size=POPULATION,
                seed=int(rng.integers(2**63)),
            )
            generations.append(Generation(emitter))
        return generations[-1]
