"""pyribs' BayesianOptimizationEmitter (BOP-Elites) as a peer, from the same first designs as illumap. It needs pymoo.

As shipped, a run of 256 evaluations spends many minutes in Python's overhead. So two parts are compiled here:
the acquisition, which is checked against the emitter's own at every step, and pymoo's pattern search.
"""

import math
import warnings
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from numba import njit
from ribs.emitters import BayesianOptimizationEmitter
from scipy.linalg import solve_triangular

from illumap.search.strategies.cma_mae import archive_of

RESTARTS = 5  # the emitter's default
compiled = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract"})


class Beliefs(NamedTuple):
    """The emitter's model of the objective and two measures, and its archive."""

    x: np.ndarray
    length: float
    weights: np.ndarray
    whiten: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    edges: np.ndarray
    bars: np.ndarray
    cutoff: float

    @classmethod
    def of(cls, emitter):
        gp, archive = emitter._gp, emitter.archive
        bars = np.full(archive.cells, emitter.min_obj)
        bars[archive.data("index")] = archive.data("objective")
        whiten = np.ascontiguousarray(solve_triangular(gp.L_, np.eye(len(gp.L_)), lower=True))
        model = gp.X_train_, float(gp.kernel_.length_scale), gp.alpha_.T.copy(), whiten
        scaling = gp._y_train_mean, gp._y_train_std
        return cls(*model, *scaling, np.array(archive.boundaries), bars, float(emitter.cell_prob_cutoff))


@compiled
def cdf(z):
    return math.erfc(-z / math.sqrt(2)) / 2


@compiled
def joint_improvement(b, point):
    """By cell: the expected joint improvement, and the chance of landing there."""
    k, unexplained = np.empty(len(b.x)), 1.0
    for i in range(len(k)):
        square = 0.0
        for j in range(len(point)):
            square += (point[j] - b.x[i, j]) ** 2
        r = math.sqrt(3 * square) / b.length
        k[i] = (1 + r) * math.exp(-r)
    for i in range(len(k)):
        v = 0.0
        for j in range(i + 1):
            v += b.whiten[i, j] * k[j]
        unexplained -= v * v
    mean, std = b.weights @ k * b.scale + b.centre, math.sqrt(max(unexplained, 1e-30)) * b.scale

    rows, columns = [np.diff(np.array([cdf((e - mean[m]) / std[m]) for e in b.edges[m - 1]])) for m in (1, 2)]
    chances, gains = np.outer(rows, columns).ravel(), np.zeros(len(b.bars))
    for cell in range(len(chances)):
        chances[cell] *= chances[cell] >= b.cutoff
    total = chances.sum()
    for cell in np.flatnonzero(chances):
        chances[cell] /= total
        z = (mean[0] - b.bars[cell]) / std[0]
        gains[cell] = chances[cell] * (z * std[0] * cdf(z) + math.exp(-z * z / 2) / math.sqrt(2 * math.pi))
    return gains, chances


@compiled
def joint_improvements(b, points):
    gains, chances = np.empty((len(points), len(b.bars))), np.empty((len(points), len(b.bars)))
    for i, point in enumerate(points):
        gains[i], chances[i] = joint_improvement(b, point)
    return gains, chances


@compiled
def explore(b, point, value, axis, step):
    for move in (step, -step):
        tried = point.copy()
        tried[axis] = min(max(point[axis] + move, 0.0), 1.0)
        at_tried = joint_improvement(b, tried)[0].sum()
        if at_tried > value:
            return tried, at_tried
    return point, value


@compiled
def pattern_search(b, start, rng):
    """Hooke and Jeeves's search of the unit cube, with pymoo's default steps and stopping rule."""
    centre = best = start
    at_centre = at_best = mark = joint_improvement(b, start)[0].sum()
    step, signs, idle = 0.25, np.ones(len(start)), 0
    for _ in range(1000):
        if at_best > at_centre:
            signs = np.where(best > centre, 1.0, -1.0)
            centre, at_centre, best = best, at_best, np.clip(2 * best - centre, 0.0, 1.0)
            at_best = joint_improvement(b, best)[0].sum()
        else:
            best, at_best, step = centre, at_centre, step / 2
        for axis in np.argsort(rng.random(len(start))):
            best, at_best = explore(b, best, at_best, axis, signs[axis] * step)
        idle += 1
        if at_best > mark + 1e-6:
            mark, idle = at_best, 0
        if idle == 30:
            break
    if at_best > at_centre:
        return best, at_best
    return centre, at_centre


def ask(emitter, rng, *, pymoo):
    beliefs, size = Beliefs.of(emitter), emitter.solution_dim

    def acquisition(points):
        return joint_improvements(beliefs, np.ascontiguousarray(points).reshape(-1, size))

    def minimize(*, algorithm, **_):
        point, value = pattern_search(beliefs, algorithm.initialization.sampling, rng)
        return SimpleNamespace(X=point, F=-value)

    probes = rng.random((8, size))
    np.testing.assert_allclose(acquisition(probes), emitter._get_ejie_values(probes), atol=1e-6)
    with (
        patch.object(emitter, "_get_ejie_values", acquisition),
        patch.dict(emitter._pymoo_mods, {} if pymoo else {"minimize": minimize}),
        warnings.catch_warnings(action="ignore", category=UserWarning),  # about the size of its Sobol samples
    ):
        return emitter.ask()


def run_emitter(study, evaluations, *, batch, scale=1, pymoo=False):
    """The objective runs from 0 to `scale`. With `pymoo`, the pattern search is the shipped one."""
    task, space = study.run(study.definition.strategy.initial).task, study.history.space
    archive, points, rng = archive_of(task), study.history.points(), np.random.default_rng(study.definition.seed)
    emitter = BayesianOptimizationEmitter(
        archive,
        bounds=[(0, 1)] * len(space),
        search_nrestarts=max(batch, RESTARTS),
        batch_size=batch,
        min_obj=0.0,  # with the default, an integer, the emitter rounds every elite's objective down
        initial_solutions=points,
        seed=study.definition.seed,
    )
    while len(study.history) < evaluations:
        told = study.history.told(slice(-len(points), None))
        results = points, scale * task.quality(told), task.measures(told)
        emitter.tell(*results, archive.add(*results))
        points = ask(emitter, rng, pymoo=pymoo)
        study.tell(study.hand_out(space.designs(points)))
    return study
