"""The noise that a handful of rows can't rule out.

A fit takes so few rows for shape rather than noise, so its mean passes through them. Its interval must still allow
for every mix of shape and noise, as far as the rows leave each likely.
"""

import numpy as np
from scipy.special import stdtr

from illumap.arrays import Floats
from illumap.contracts.models import Hyperparameters
from illumap.gp.prior import FAR, Prior
from illumap.predictor.predictor import Z95

STRETCHES = (0.5, 1, 2, 4)  # of the fit's length scales
NUGGETS = np.geomspace(1e-7, 10, 25)[:, None]
PRIOR = 0.25 * np.log(np.minimum(NUGGETS[:, 0], 1))  # leans to noise, which is the costlier thing to overlook


def noise_bound(h: Hyperparameters, x: Floats, y: Floats) -> float:
    """The variance whose 95% interval about the fit's mean holds 95% of new observations at the rows themselves."""
    prior, n, unit = Prior(h, x.mean(axis=0)), len(y), float(np.ptp(y))
    level = np.clip((h.mean - float(y.mean())) / unit, -FAR, FAR)  # a given mean may be anywhere
    x, y = prior.scaled(x), (y - y.mean()) / unit
    nugget = h.noise / h.variance
    missed = nugget * np.linalg.solve(prior.correlation(x, x) + nugget * np.eye(n), y - level)

    logs, squares = [], []
    for stretch in STRETCHES:
        # Along the eigenvectors, every nugget's inverse is diagonal. The mean and the variance are integrated out.
        values, vectors = np.linalg.eigh(prior.correlation(x / stretch, x / stretch))
        inverse, ones, targets = 1 / (values.clip(0) + NUGGETS), vectors.sum(axis=0), y @ vectors
        centred = targets - np.outer(inverse @ (ones * targets) / (inverse @ ones**2), ones)
        variance = (inverse * centred**2).sum(axis=1, keepdims=True) / (n - 1)
        logs.append((np.log(inverse).sum(axis=1) - np.log(inverse @ ones**2) - (n - 1) * np.log(variance[:, 0])) / 2)
        apart = NUGGETS * inverse * centred - missed @ vectors
        squares.append((apart**2 + variance * NUGGETS * (2 - NUGGETS * inverse)).mean(axis=1))

    weights, stds = np.exp(np.ravel(logs - np.max(logs) + PRIOR)), np.sqrt(np.ravel(squares))
    tried = np.geomspace(stds.min(), 2 * stds.max(), 200)
    covered = (2 * stdtr(max(n - 1, 3), Z95 * tried[:, None] / stds) - 1) @ weights / weights.sum()
    return float(unit * np.interp(0.95, covered, tried)) ** 2
