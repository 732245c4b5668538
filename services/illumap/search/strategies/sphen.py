"""Surrogate-assisted phenotypic niching, and the SAIL that it extends (Hagg 2021, algorithm 7)."""

import numpy as np
from scipy.stats import qmc

from illumap.arrays import Floats
from illumap.contracts.models import ModelOptions
from illumap.search.elites import Elites
from illumap.search.history import History, Values
from illumap.search.models import Models
from illumap.search.problems import PROBLEMS
from illumap.search.repeats import is_new
from illumap.search.strategies.focus import confine
from illumap.search.strategies.hazard import safety
from illumap.search.strategies.illumination import MUTATIONS, Rating, evolve
from illumap.search.strategies.strategy import Strategy
from illumap.search.task import Cells


class Sphen(Strategy):
    model_options = ModelOptions(kernel="squared-exponential", isotropic=True, block=512)

    def choose(self, history: History, models: Models, count: int, rng: np.random.Generator) -> Floats:
        elites = self.illuminate(history, models, self.settings.exploration, rng)
        # The elites under a Sobol sequence over the map come first; those in cells that it misses, last.
        targets = qmc.Sobol(len(self.task.ranges), rng=rng).random_base2(count.bit_length() + 6)
        hit = elites.rows(self.cells().locate(targets))
        order = list(dict.fromkeys([*hit[hit >= 0], *rng.permutation(len(elites))]))
        points = elites.points[order]
        return points[is_new(history.space.designs(points), history)][:count]

    def illuminate(self, history: History, models: Models, exploration: float, rng: np.random.Generator) -> Elites:
        """The acquisition map; with no exploration, the prediction map."""
        task, settings = self.task, self.settings
        objective, mutate = task.definition.objective.name, MUTATIONS[settings.mutation]
        safe = safety(task.definition, history)

        def optimistic(points: Floats) -> Rating:
            mean, variance = models.predict(objective, points, rough=True)
            values = {**self.features(points, models), objective: mean}
            # The thesis's text has the standard deviation here; its code has the variance, which does better.
            bound = task.quality(values) + exploration * variance / (task.best - task.worst) ** 2
            return Rating(bound, task.measures(values), task.feasible(values) & (safe(points) > 0.5))

        return evolve(
            self.cells(),
            optimistic,
            space=task.space,
            seeds=task.space.legalise(confine(history.points(), history), rng),
            mutate=lambda *arguments: confine(mutate(*arguments), history),
            generations=settings.generations,
            children=settings.children,
            rng=rng,
        )

    def cells(self) -> Cells:
        """Twice the study's resolution, since predicted features put some designs in the wrong cell."""
        return self.task.cells(refine=2 if len(self.task.ranges) <= 2 else 1)

    def features(self, points: Floats, models: Models) -> Values:
        """All but the objective."""
        return {name: models.mean(name, points) for name in self.task.definition.needed[1:]}


class Sail(Sphen):
    """Surrogate-assisted illumination (Gaier, Asteroth and Mouret 2017): only the objective is modelled."""

    def cells(self) -> Cells:
        return self.task.cells()

    def features(self, points: Floats, models: Models) -> Values:
        evaluate = PROBLEMS[self.task.definition.problem or ""].evaluate
        assert evaluate is not None, "a definition with sail names a problem that can be computed"
        return {**self.task.exact(points), **evaluate(self.task.space.designs(points))}

    def modelled(self, models: Models) -> list[str]:
        return [self.task.definition.objective.name]
