"""MAP-Elites (Mouret and Clune 2015): the loop that the strategies run on samples or on models."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from illumap.arrays import Bools, Floats
from illumap.search.elites import Elites
from illumap.search.task import Cells
from illumap.space import Space

SIGMA = 0.1  # of each parameter's range
ISO_SIGMA, LINE_SIGMA = 0.01, 0.2  # Vassiliades and Mouret (2018)

Mutation = Callable[[Floats, int, np.random.Generator], Floats]
"""So many children (count, parameters) of the given elites."""


class Rating(NamedTuple):
    objective: Floats
    measures: Floats
    feasible: Bools


def gaussian(elites: Floats, count: int, rng: np.random.Generator) -> Floats:
    parents = elites[rng.integers(len(elites), size=count)]
    return parents + rng.normal(0, SIGMA, parents.shape)


def iso_line(elites: Floats, count: int, rng: np.random.Generator) -> Floats:
    parents, mates = elites[rng.integers(len(elites), size=(2, count))]
    along = rng.normal(0, LINE_SIGMA, (count, 1))
    return parents + rng.normal(0, ISO_SIGMA, parents.shape) + along * (mates - parents)


MUTATIONS: dict[str, Mutation] = {"gaussian": gaussian, "iso-line": iso_line}


def evolve(
    cells: Cells,
    rate: Callable[[Floats], Rating],
    *,
    space: Space,
    seeds: Floats,
    mutate: Mutation,
    generations: int,
    children: int,
    rng: np.random.Generator,
) -> Elites:
    """The point in each cell that `rate` likes best, starting from `seeds`."""
    elites, points = Elites(cells.total, len(space)), seeds
    for _ in range(generations + 1):
        objective, measures, feasible = rate(points)
        elites.add(points[feasible], objective[feasible], cells.locate(measures[feasible]))
        points = space.legalise(mutate(elites.points if len(elites) else seeds, children, rng), rng)
    return elites
