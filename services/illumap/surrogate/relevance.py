"""How much each input matters to a model."""

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.models import Fit
from illumap.gp.patchwork import Patchwork
from illumap.predictor.conditioning import condition
from illumap.predictor.rows import Rows, encode, owners_of
from illumap.surrogate.precedence import give_way

MODEL_ROWS = 2048
PROBES = 512
SWAPPED_COLUMNS = 100  # with more, a number's slope stands in for swapping it


def relevance(fit: Fit, rows: Rows, target: int) -> Floats:
    """(inputs,): shares of the mean squared change in a prediction when one input takes another row's value."""
    rng, owners = np.random.default_rng(0), np.array(owners_of(fit))
    # A plane needs all the rows, since one of its terms may be constant in a part of them.
    chosen = rng.permutation(len(rows.x))[: None if fit.outputs[target].plane else MODEL_ROWS]
    x, (y, noise) = encode(fit, rows.x[chosen]), rows.modelled(target, log=fit.log)
    output = fit.outputs[target].model_copy(update={"approximate": False})
    model = condition(output, x, y[chosen], None if noise is None else noise[chosen])
    assert not isinstance(model, Patchwork)
    probes, others = (x[rng.permutation(np.resize(np.arange(len(x)), PROBES))] for _ in range(2))

    changes, swapped = np.zeros(fit.columns), list(range(fit.columns))
    if fit.columns > SWAPPED_COLUMNS:
        changes = np.bincount(owners, np.mean((model.slope(probes) * (others - probes)) ** 2, axis=0))
        swapped = [i for i, name in enumerate(fit.inputs) if name in fit.categories]
    before = model.mean(probes)
    for i in swapped:
        give_way()
        changes[i] = np.mean((model.mean(np.where(owners == i, others, probes)) - before) ** 2)
    return changes / total if (total := changes.sum()) > 0 else changes
