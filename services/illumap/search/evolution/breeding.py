"""One generation: every child trains briefly, and only the promising ones train fully (Stapleton and Galván 2023).

A generation depends only on the seed and the samples before it.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from illumap import dcgp
from illumap.arrays import Floats, Ints
from illumap.contracts.definitions import Definition
from illumap.contracts.evolution import Grid, Trained
from illumap.search.history import History
from illumap.search.task import Task, usable

MODELLED = (16, 96)  # KPLS starts with so many samples, and takes at most the latest so many
OPTIMISM = 1.0  # standard deviations by which an uncertain child may turn out better


class Services(Protocol):
    def networks(self, ids: Ints) -> dcgp.Networks: ...

    def phenotypes(self, ids: Ints) -> Floats: ...

    def train(self, networks: dcgp.Networks, **options: Any) -> Trained: ...

    def predict(self, x: Floats, y: Floats, at: Floats) -> tuple[Floats, Floats]:
        """KPLS's mean and standard deviation."""


class Brood(NamedTuple):
    """The children that were trained fully."""

    networks: dcgp.Networks
    parents: Ints
    values: dict[str, Floats]
    phenotypes: Floats | None
    predicted: Floats | None


def breed(definition: Definition, grid: Grid, history: History, services: Services) -> Brood:
    evolution = definition.evolution
    assert evolution
    rng = np.random.default_rng([definition.seed, len(history)])
    brief_seed, seed = rng.integers(2**63, size=2).tolist()
    if len(pool := history.focus if len(history.focus) else ranked(definition, history)[: evolution.parents]):
        picks = rng.integers(len(pool), size=evolution.children)
        parents, children = pool[picks], dcgp.mutate(grid, services.networks(pool)[picks], rng, rate=evolution.mutation)
    else:
        parents, children = np.full(evolution.children, -1), dcgp.random(grid, evolution.children, rng)

    shapes = np.stack([dcgp.active(grid, children).sum(axis=1), dcgp.depths(grid, children)], axis=1)
    spent = history.values["epochs_spent"][-1] if len(history) else 0
    values, phenotypes, predicted = {}, None, None
    if evolution.assist != "none":
        options = {"epochs": evolution.brief_epochs, "patience": evolution.brief_epochs, "seed": brief_seed}
        brief = services.train(children, **options, phenotypes=evolution.assist == "kpls")
        promise = early = np.array(brief.fitness, float)
        if brief.phenotypes:
            phenotypes = np.frombuffer(brief.phenotypes, "<f4").reshape(len(children), -1)
            if gain := _gain(history, services, phenotypes):
                predicted, promise = early - gain[0], early - gain[0] - OPTIMISM * gain[1]
        kept = _varied(promise, shapes)[: evolution.batch]
        children, parents, shapes = dcgp.unpack(grid, brief.networks)[kept], parents[kept], shapes[kept]
        phenotypes, predicted = (None if each is None else each[kept] for each in (phenotypes, predicted))
        values["early_fitness"], spent = early[kept], spent + sum(brief.epochs)

    full = services.train(children, seed=seed)
    values = {
        **{name: np.array(getattr(full, name), float) for name in ("fitness", "validation_loss", "training_loss")},
        **values,
        "nodes": shapes[:, 0],
        "depth": shapes[:, 1],
        "epochs": np.array(full.epochs),
        "epochs_spent": spent + np.cumsum(full.epochs),
    }
    return Brood(dcgp.unpack(grid, full.networks), parents, values, phenotypes, predicted)


def ranked(definition: Definition, history: History) -> Ints:
    """The elites' ids, fittest first. While no sample meets the constraints, all compete."""
    if not len(history):
        return np.empty(0, np.int64)
    task = Task.of(definition, history)
    feasible = task.feasible(history.values)
    ids = np.flatnonzero(feasible if feasible.any() else usable(definition, history.values))
    ids = ids[history.values["fitness"][ids].argsort(stable=True)]
    _, firsts = np.unique(task.cells().locate(task.measures(history.told(ids))), return_index=True)
    return ids[np.sort(firsts)]


def _varied(promise: Floats, shapes: Ints) -> Ints:
    """The children in order of promise, but the best of each shape first.

    Otherwise near copies of one parent win every time, since they have the least to learn anew.
    """
    order = promise.argsort(stable=True)
    is_repeat = np.ones(len(order), bool)
    is_repeat[np.unique(shapes[order], axis=0, return_index=True)[1]] = False
    return order[is_repeat.argsort(stable=True)]


def _gain(history: History, services: Services, phenotypes: Floats) -> tuple[Floats, Floats] | None:
    """What full training would add to each child's early fitness, which is known and so needs no model."""
    gains = history.values["early_fitness"] - history.values["fitness"] if len(history) else np.empty(0)
    if len(ids := np.flatnonzero(np.isfinite(gains))[-MODELLED[1] :]) < MODELLED[0]:
        return None
    return services.predict(services.phenotypes(ids), gains[ids], phenotypes)
