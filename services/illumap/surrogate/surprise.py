"""Whether added rows contradict what a model has learned."""

import numpy as np

from illumap.arrays import Floats
from illumap.predictor.conditioning import Conditioned, condition, noise_of
from illumap.predictor.predictor import Predictor
from illumap.predictor.rows import Rows, encode

EXCESS = 2  # times the variance that the model expects of its errors
LEEWAY = 20  # for chance among few rows: a single one may lie 4.7 standard deviations off
ROUNDING = 1e-12  # of a target


def is_surprised(predictor: Predictor, more: Rows) -> bool:
    """A model that takes its rows as nearly exact would bend through any such row, and stay as sure as before."""
    fit = predictor.fit
    x = encode(fit, more.x)
    for i, (output, model) in enumerate(zip(fit.outputs, predictor.models, strict=True)):
        y, noise = more.modelled(i, log=fit.log)
        if _misses(model, x, y, noise, output.widening):
            return True
        # Far from the earlier rows any target is plausible, but the new rows may still contradict each other.
        if output.plane is None and _misses(condition(output, x, y, noise), x, y, noise, output.widening):
            return True
    return False


def _misses(model: Conditioned, x: Floats, y: Floats, noise: Floats | None, widening: float) -> bool:
    mean, variance = model.predict(x)
    std = widening * np.sqrt(variance + (noise_of(model) if noise is None else noise))
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        return bool(np.nansum(((y - mean) / (std + ROUNDING * abs(y))) ** 2) > EXCESS * len(y) + LEEWAY)
