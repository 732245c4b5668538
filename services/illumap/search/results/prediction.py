"""The prediction map: MAP-Elites on the models' means (Hagg 2021, algorithm 7, line 15)."""

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.definitions import Definition
from illumap.contracts.results import Estimate, PredictedElite, Predictions
from illumap.errors import Refusal
from illumap.search.problems import PROBLEMS
from illumap.search.results.findings import Findings
from illumap.search.strategies.hazard import safety
from illumap.search.strategies.illumination import Rating, evolve, gaussian
from illumap.search.task import usable

GENERATIONS, CHILDREN = 512, 256  # as many designs as the thesis's 4,096 generations of 32, in fewer calls


def predict_map(findings: Findings) -> Predictions:
    task, history = findings.task, findings.history
    definition, models = task.definition, findings.search.models(history)
    if not (evaluated := usable(definition, history.values)).any():
        raise Refusal("no design has been evaluated successfully yet, so there is nothing to predict from")

    safe = safety(definition, history)

    def expected(points: Floats) -> Rating:
        exact = task.exact(points)
        values = {name: exact[name] if name in exact else models.mean(name, points) for name in definition.needed}
        return Rating(task.quality(values), task.measures(values), task.feasible(values) & (safe(points) > 0.5))

    cells, points = evolve(
        findings.cells,
        expected,
        space=task.space,
        seeds=history.points(evaluated),
        mutate=gaussian,
        generations=GENERATIONS,
        children=CHILDREN,
        rng=np.random.default_rng(definition.seed),
    ).by_cell()

    exact = task.exact(points)
    means, stds = dict(exact), {name: np.zeros(len(points)) for name in exact}
    for name in definition.needed:
        if name not in exact:
            mean, variance = models.predict(name, points)
            means[name] = mean.clip(*_side(definition, name, history.values[name][evaluated]))
            stds[name] = np.sqrt(variance + models[name].hyperparameters.noise)
    if problem := PROBLEMS.get(definition.problem or ""):
        means |= problem.possible(means)
    estimates = {
        name: [Estimate(mean=mean, std=std) for mean, std in zip(means[name], stds[name], strict=True)]
        for name in definition.needed
    }
    described = task.space.describe(task.space.designs(points))
    predictions = [
        PredictedElite(**vars(cell), parameters=parameters, predicted={name: e[i] for name, e in estimates.items()})
        for i, (cell, parameters) in enumerate(zip(findings.described(cells), described, strict=True))
    ]
    return Predictions(**findings.layout(), predictions=predictions)


def _side(definition: Definition, name: str, samples: Floats) -> tuple[float, float]:
    """A length, a mass or a cost is never negative, but a model knows no such thing.

    So a prediction crosses zero only if a sample does, or a range or constraint that the study states.
    """
    ranges = [
        each for each in (definition.objective, *definition.features, *definition.constraints) if each.name == name
    ]
    ends = [end for each in ranges for end in (each.low, each.high) if end is not None]
    seen = np.append(samples, ends)
    return 0 if seen.min() >= 0 else -np.inf, 0 if seen.max() <= 0 else np.inf
