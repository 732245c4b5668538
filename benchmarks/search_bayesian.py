"""pyribs' BayesianOptimizationEmitter (BOP-Elites) as a peer. It needs pymoo.

It gets the same 16 first designs and the same batches of 16 as illumap's strategies, with one pattern search a design.
"""

import warnings
from unittest.mock import patch

import numpy as np
from ribs.emitters import BayesianOptimizationEmitter, _bayesian_opt_emitter
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import ndtr


# As shipped, the emitter spends most of its time in SciPy's and scikit-learn's argument checks: several minutes
# a run. These two stand-ins compute the same numbers without the checks, which `run_emitter` verifies.
class Normal:
    def __init__(self, loc, scale):
        self.loc, self.scale = loc, scale

    def cdf(self, x):
        return ndtr((x - self.loc) / self.scale)

    def pdf(self, x):
        return np.exp(-0.5 * ((x - self.loc) / self.scale) ** 2) / (self.scale * np.sqrt(2 * np.pi))


def quick_predictor(gp):
    whiten = solve_triangular(gp.L_, np.eye(len(gp.L_)), lower=True).T

    def predict(x, return_std):
        r = cdist(x, gp.X_train_) * (np.sqrt(3) / gp.kernel_.length_scale)
        k = (1 + r) * np.exp(-r)
        std = np.sqrt(np.maximum(1 - np.sum((k @ whiten) ** 2, axis=1, keepdims=True), 0))
        return k @ gp.alpha_ * gp._y_train_std + gp._y_train_mean, std * gp._y_train_std

    return predict


def run_emitter(study, evaluations):
    batch = study.definition.strategy.batch
    task, space = study.run(batch).task, study.history.space
    archive, points = task.archive(), study.history.points()
    emitter = BayesianOptimizationEmitter(
        archive,
        bounds=[(0, 1)] * len(space),
        search_nrestarts=batch,
        batch_size=batch,
        initial_solutions=points,
        seed=study.definition.seed,
    )
    while len(study.history) < evaluations:
        told = study.history.told(slice(-batch, None))
        results = points, task.quality(told), task.measures(told)
        emitter.tell(*results, archive.add(*results))
        probes = np.random.default_rng(0).random((8, len(space)))
        shipped = emitter._get_ejie_values(probes)[0]
        with (
            patch.object(_bayesian_opt_emitter, "norm", Normal),
            patch.object(emitter._gp, "predict", quick_predictor(emitter._gp)),
            warnings.catch_warnings(action="ignore"),
        ):
            np.testing.assert_allclose(emitter._get_ejie_values(probes)[0], shipped, atol=1e-6)
            points = emitter.ask()
        study.tell(study.hand_out(space.designs(points)))
    return study
