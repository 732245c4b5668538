"""What a study asks of its strategy: how values rank a design and place it in a cell."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import qmc

from illumap.arrays import Bools, Floats, Ints
from illumap.contracts.definitions import Definition, Range
from illumap.search.history import History, Values
from illumap.search.problems import PROBLEMS
from illumap.space import Space

EPSILON = 1e-9  # keeps a value on a cell's lower edge from being rounded out of it


class Cells(NamedTuple):
    total: int
    locate: Callable[[Floats], Ints]
    """The cell of each row of measures."""
    centres: Callable[[Ints], Floats]
    """The measures in the middle of each of these cells."""


def usable(definition: Definition, values: Values) -> Bools:
    """Which samples have every value that the study needs."""
    return np.all([np.isfinite(values[name]) for name in definition.needed], axis=0)


def exact(definition: Definition, space: Space, points: Floats) -> Values:
    """The values that cost nothing: parameters that serve as values, and the problem's cheap ones."""
    designs, needed = space.designs(points), definition.needed
    values = {name: designs[:, i] for i, name in enumerate(space.names) if name in needed}
    problem = PROBLEMS.get(definition.problem or "")
    return {**values, **problem.cheap(designs)} if problem else values


def phenotypes_of(definition: Definition) -> Callable[[Floats], Floats] | None:
    """What turns designs into the inputs of the study's models, unless those are its parameters."""
    problem = PROBLEMS.get(definition.problem or "")
    return problem.phenotypes(definition) if problem else None


@dataclass(frozen=True)
class Task:
    definition: Definition
    space: Space
    worst: float
    best: float
    ranges: Floats
    """(features, 2)"""

    @classmethod
    def of(cls, definition: Definition, history: History) -> Self:
        """Ranges that the definition leaves open come from the first usable samples, so later ones don't move them."""
        first = np.flatnonzero(usable(definition, history.values))[: definition.strategy.initial]
        seen = history.told(first)
        bounds = {p.name: (p.low, p.high) for p in definition.parameters}
        ranges = [_range(f, seen[f.name], known=bounds.get(f.name)) for f in definition.features]
        low, high = _range(definition.objective, seen[definition.objective.name])
        worst, best = (low, high) if definition.objective.goal == "max" else (high, low)
        return cls(definition, history.space, worst, best, np.array(ranges))

    def quality(self, values: Values) -> Floats:
        """The objective, scaled so that 0 is the bad end of its range and 1 the good one."""
        return (values[self.definition.objective.name] - self.worst) / (self.best - self.worst)

    def measures(self, values: Values) -> Floats:
        """(n, features), scaled to the unit cube on which every archive lies."""
        features = np.stack([values[f.name] for f in self.definition.features], axis=1)
        low, high = self.warped(self.ranges.T)
        return (self.warped(features.clip(*self.ranges.T)) - low) / (high - low)

    def features(self, measures: Floats) -> Floats:
        """The inverse of `measures`."""
        low, high = self.warped(self.ranges.T)
        warped = low + measures * (high - low)
        return np.exp(warped, out=warped, where=self.log)

    @cached_property
    def log(self) -> Bools:
        """Which features have their cells evenly spaced on a logarithmic scale, as their parameters are."""
        scaled = {p.name for p in self.definition.parameters if p.log}
        return np.array([f.name in scaled for f in self.definition.features]) & (self.ranges[:, 0] > 0)

    def warped(self, features: Floats) -> Floats:
        """(n, features) on the scales on which their cells are even."""
        return np.log(features, out=np.array(features, dtype=float), where=self.log) if self.log.any() else features

    def feasible(self, values: Values) -> Bools:
        """Which samples may be elites: evaluated, and within the constraints."""
        feasible = usable(self.definition, values)
        for constraint in self.definition.constraints:
            if constraint.low is not None:
                feasible &= values[constraint.name] >= constraint.low
            if constraint.high is not None:
                feasible &= values[constraint.name] <= constraint.high
        return feasible

    def exact(self, points: Floats) -> Values:
        return exact(self.definition, self.space, points)

    def cells(self, *, refine: int = 1) -> Cells:
        """With `refine` times the study's resolution along each feature. They are numbered as in pyribs."""
        dims = len(self.ranges)
        if self.definition.archive.kind == "cvt":
            tree = KDTree(centroids(self.definition.archive.cells * refine**dims, dims))
            return Cells(tree.n, lambda measures: tree.query(measures)[1], lambda cells: tree.data[cells])
        bins = np.array(self.definition.bins) * refine
        strides = bins[::-1].cumprod()[::-1] // bins

        def locate(measures: Floats) -> Ints:
            return np.minimum(np.floor(measures * bins + EPSILON), bins - 1).dot(strides).astype(np.int64)

        return Cells(int(bins.prod()), locate, lambda cells: (cells[:, None] // strides % bins + 0.5) / bins)


@lru_cache(maxsize=16)
def centroids(cells: int, dims: int) -> Floats:
    """The same for every study, so that their maps can be compared."""
    points = qmc.Sobol(dims, rng=0).random_base2(int(np.ceil(np.log2(cells))) + 5)
    centres = points[:cells]
    for _ in range(12):  # Lloyd's algorithm; each centre starts on a point, so hardly any cell empties
        nearest = KDTree(centres).query(points)[1]
        sums = np.stack([np.bincount(nearest, column, cells) for column in points.T], axis=1)
        centres = (sums + centres) / (np.bincount(nearest, minlength=cells)[:, None] + 1)
    return centres


def _range(
    given: Range, seen: Floats, *, known: tuple[float | None, float | None] | None = None
) -> tuple[float, float]:
    least, most = (float(seen.min()), float(seen.max())) if len(seen) else (0.0, 1.0)
    # A search goes well beyond what its first samples reach, but a positive quantity seldom turns negative.
    margin = (most - least) / 2 or abs(most) / 2 or 0.5
    low = max(least - margin, 0.0) if least >= 0 else least - margin
    high = min(most + margin, 0.0) if most < 0 else most + margin
    if known and known[0] is not None and known[1] is not None:
        low, high = known[0], known[1]
    low = low if given.low is None else given.low
    high = high if given.high is None else given.high
    if low < high:
        return low, high
    return (low, low + margin + abs(low) / 2) if given.high is None else (high - margin - abs(high) / 2, high)
