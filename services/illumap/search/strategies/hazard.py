"""How likely a design is to be evaluated without failing."""

from collections.abc import Callable

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.definitions import Definition
from illumap.contracts.models import MAX_ROWS, Hyperparameters
from illumap.gp.posterior import Posterior
from illumap.search.history import History
from illumap.search.task import usable


def safety(definition: Definition, history: History) -> Callable[[Floats], Floats]:
    """A function of points that is about 1 among usable samples and about 0 among failed ones."""
    succeeded = usable(definition, history.values)[-MAX_ROWS:]
    if succeeded.all() or not succeeded.any():
        return lambda points: np.ones(len(points))
    inputs = history.space.inputs(history.points(slice(-MAX_ROWS, None)))
    # An axis matters as far as failures and successes are spread differently along it (Kolmogorov-Smirnov).
    order = np.argsort(inputs, axis=0)
    steps = np.where(succeeded, 1 / succeeded.sum(), -1 / (~succeeded).sum())
    between_values = np.diff(np.take_along_axis(inputs, order, axis=0), axis=0) > 0
    relevance = (abs(steps[order].cumsum(axis=0))[:-1] * between_values).max(axis=0) ** 2 + 1e-3
    lengths = 0.5 * np.linalg.norm(relevance) / relevance
    prior = Hyperparameters(
        kernel="matern52",
        length_scales=lengths.tolist(),
        variance=1,
        noise=0.05,
        mean=float(succeeded.mean()),
    )
    model = Posterior(prior, inputs, succeeded.astype(float))
    return lambda points: model.mean(history.space.inputs(points)).clip(0, 1)
