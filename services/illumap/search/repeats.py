"""Designs that occur more than once: what they say about noise, and how to avoid making more."""

import math

import numpy as np

from illumap.arrays import Bools, Floats, Ints
from illumap.contracts.definitions import Definition
from illumap.search.history import History, Values
from illumap.search.task import usable

AGREEMENT = 1e-9  # repeats that differ by less than this share of a value's spread count as equal


def originals(designs: Floats) -> Ints:
    """For each design, the first row that equals it."""
    rows = np.ascontiguousarray(designs + 0.0)  # adding zero turns -0.0 into 0.0
    keys = rows.view(np.dtype((np.void, rows.shape[1] * rows.itemsize))).ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def is_new(designs: Floats, history: History) -> Bools:
    """Which designs are neither a trial already nor an earlier row of these."""
    start = len(history.designs)
    return originals(np.vstack([history.designs, designs]))[start:] == start + np.arange(len(designs))


def fill(designs: Floats, history: History, count: int, rng: np.random.Generator) -> Floats:
    """Adds random new designs until there are `count`. Only a space that is used up gives repeats."""
    space, taken = history.space, len(history.designs) + count
    if len(designs) == count:
        return designs
    sizes = [int(size) for size in space.high - space.low + 1] if space.discrete.all() else None
    if sizes and math.prod(sizes) <= 4 * taken:
        axes = np.unravel_index(rng.permutation(math.prod(sizes)), [size for size in sizes if size > 1])
        spare = space.low + np.stack(axes, axis=1)
    else:  # three draws in four are new
        shares = rng.random((2 * (count - len(designs)) + 32, len(space)))
        whole = space.low + np.floor(shares * (space.high - space.low + 1))
        spare = np.where(space.discrete, whole, space.designs(shares))
    designs = np.vstack([designs, spare])
    designs = designs[is_new(designs, history)][:count]
    evaluated = np.any([np.isfinite(column) for column in history.values.values()], axis=0)
    again = history.designs[history.sampled[evaluated]] if evaluated.any() else spare
    return np.vstack([designs, np.resize(rng.permutation(again), (count - len(designs), len(space)))])


def may_be_noisy(definition: Definition) -> bool:
    """The built-in problems are deterministic."""
    return definition.evaluator.kind != "built-in" if definition.noisy is None else definition.noisy


def noisy_values(definition: Definition, history: History) -> list[str]:
    """The needed values that differ between repeats of a design.

    In a study that is declared noisy, the objective always is, and the others until a repeat shows otherwise.
    """
    if not may_be_noisy(definition):
        return []
    known = np.flatnonzero(usable(definition, history.values))
    first = originals(history.designs[history.sampled[known]])
    repeated = bool((first != np.arange(len(known))).any())

    def is_noisy(name: str) -> bool:
        if definition.noisy and (name == definition.objective.name or not repeated):
            return True
        column = history.values[name][known]
        return repeated and bool(abs(column - column[first]).max() > AGREEMENT * np.ptp(column))

    return [name for name in definition.needed if name not in history.space.names and is_noisy(name)]


def means(definition: Definition, history: History) -> tuple[Values, Ints]:
    """The values with each noisy one averaged over its design's repeats, and each sample's number of those."""
    values, counts = dict(history.values), np.ones(len(history), dtype=np.int64)
    if names := noisy_values(definition, history):
        known = usable(definition, values)
        first = originals(history.designs[history.sampled[known]])
        counts[known] = np.bincount(first)[first]
        for name in names:
            values[name] = values[name].copy()
            values[name][known] = np.bincount(first, values[name][known])[first] / counts[known]
    return values, counts
