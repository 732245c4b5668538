"""Surrogate-assisted phenotypic niching (Hagg 2021, algorithm 7)."""

import numpy as np
from scipy.stats import qmc

from illumap.arrays import Floats
from illumap.contracts.models import ModelOptions
from illumap.search.history import History, Values
from illumap.search.models import Models
from illumap.search.strategies.illumination import MUTATIONS, Rating, illuminate
from illumap.search.strategies.strategy import Strategy


class Sphen(Strategy):
    model_options = ModelOptions(kernel="squared-exponential", isotropic=True)

    def choose(self, history: History, models: Models, count: int, rng: np.random.Generator) -> Floats:
        task, settings = self.task, self.settings
        objective = task.definition.objective.name

        def optimistic(points: Floats) -> Rating:
            mean, variance = models.predict(objective, points)
            values = {**self.features(points, models), objective: mean}
            # The thesis's text has the standard deviation here; its code has the variance, which does better.
            bound = task.quality(values) + settings.exploration * variance / (task.best - task.worst) ** 2
            return Rating(bound, task.measures(values), task.feasible(values))

        acquisition = illuminate(
            task.archive(refine=2 if len(task.ranges) <= 2 else 1),
            optimistic,
            space=task.space,
            seeds=history.points(),
            mutate=MUTATIONS[settings.mutation],
            generations=settings.generations,
            children=settings.children,
            rng=rng,
        )
        return _spread(acquisition.data("solution"), acquisition.data("measures"), count, rng)

    def features(self, points: Floats, models: Models) -> Values:
        """All but the objective."""
        return {name: models.mean(name, points) for name in self.task.definition.needed[1:]}


def _spread(points: Floats, measures: Floats, count: int, rng: np.random.Generator) -> Floats:
    """The elites nearest to a Sobol sequence over the map, each at most once."""
    count = min(count, len(points))
    targets = qmc.Sobol(measures.shape[1], rng=rng).random_base2(count.bit_length())[:count]
    chosen: list[int] = []
    for target in targets:
        distances = np.linalg.norm(measures - target, axis=1)
        distances[chosen] = np.inf
        chosen.append(int(distances.argmin()))
    return points[chosen]
