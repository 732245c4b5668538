"""Minimising a cost within bounds (unknowns, 2)."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from illumap.arrays import Floats

STEP = 1.5  # the most that a Newton step changes an unknown
NEWTON_STEPS = 40


def descend(cost: Callable[[Floats], tuple[float, Floats]], start: Floats, bounds: Floats, iterations: int) -> Floats:
    """By L-BFGS, for a cost that gives its gradient."""
    settings = {"maxiter": iterations, "ftol": 1e-5, "maxcor": 30}
    return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=settings).x


def newton(
    cost: Callable[[Floats], tuple[float, Floats, Floats]], start: Floats, bounds: Floats, *, enough: float
) -> tuple[Floats, float]:
    """For a cost that also gives a positive definite Hessian. Stops when a step promises less than `enough`.

    Gives the unknowns and the cost that is expected there.
    """
    at, (value, gradient, hessian), reach = start, cost(start), STEP
    for _ in range(NEWTON_STEPS):
        step = _step(gradient, hessian, np.maximum(bounds[:, 0] - at, -reach), np.minimum(bounds[:, 1] - at, reach))
        if (promise := -step @ (gradient + hessian @ step / 2)) < enough:
            return at + step, float(value - promise)
        tried = cost(at + step)
        kept = (value - tried[0]) / promise
        reach = abs(step).max() / 3 if kept < 0.25 else min(2 * reach, STEP) if kept > 0.6 else reach
        if kept > 0:
            at, (value, gradient, hessian) = at + step, tried
    return at, value


def _step(gradient: Floats, hessian: Floats, low: Floats, high: Floats) -> Floats:
    """Downhill on the quadratic, as far as a box allows: each unknown that meets a wall stays there."""
    step = np.zeros_like(gradient)
    free = ~(((low >= 0) & (gradient > 0)) | ((high <= 0) & (gradient < 0)))
    while free.any():
        onward = np.zeros_like(step)
        onward[free] = -np.linalg.solve(hessian[np.ix_(free, free)], (gradient + hessian @ step)[free])
        room = np.divide(
            np.where(onward > 0, high, low) - step, onward, out=np.full(len(step), np.inf), where=onward != 0
        )
        step += min(room.min(), 1) * onward
        if room.min() >= 1:
            break
        free[room.argmin()] = False
    return step
