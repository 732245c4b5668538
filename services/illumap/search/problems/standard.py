"""The usual test problems of quality diversity, as pyribs defines them, for any number of parameters."""

from collections.abc import Callable

import numpy as np

from illumap.arrays import Floats
from illumap.search.history import Values
from illumap.search.problems.problem import Problem

PARAMETERS = 10
BOUND = 5.12
SHIFT = 0.4 * BOUND  # keeps the optimum away from the centre of the space


def _projected(cost: Callable[[Floats], Floats]) -> Problem:
    """Fontaine et al. (2020): quality is 100 at the optimum and 0 at the far corner; features sum each half."""

    def evaluate(designs: Floats) -> Values:
        worst = cost(np.full((1, designs.shape[1]), -BOUND - SHIFT))
        half = designs.shape[1] // 2
        return {
            "quality": 100 * (1 - cost(designs - SHIFT) / worst),
            "first_half": designs[:, :half].sum(axis=1),
            "second_half": designs[:, half:].sum(axis=1),
        }

    reach = BOUND * PARAMETERS / 2
    return Problem(
        defaults={
            "parameters": [{"name": f"x{i}", "low": -BOUND, "high": BOUND} for i in range(PARAMETERS)],
            "objective": {"name": "quality", "goal": "max", "low": 0, "high": 100},
            "features": [{"name": name, "low": -reach, "high": reach} for name in ("first_half", "second_half")],
        },
        values=("quality", "first_half", "second_half"),
        evaluate=evaluate,
    )


def _arm(angles: Floats) -> Values:
    """A planar arm of unit links: the smoother the better, by where its tip is."""
    directions = np.cumsum(angles, axis=1)
    return {
        "quality": 100 * (1 - angles.var(axis=1) / np.pi**2),
        "tip_x": np.cos(directions).sum(axis=1),
        "tip_y": np.sin(directions).sum(axis=1),
    }


SPHERE = _projected(lambda x: (x**2).sum(axis=1))
RASTRIGIN = _projected(lambda x: (10 + x**2 - 10 * np.cos(2 * np.pi * x)).sum(axis=1))
ARM = Problem(
    defaults={
        "parameters": [{"name": f"joint{i}", "low": -np.pi, "high": np.pi} for i in range(PARAMETERS)],
        "objective": {"name": "quality", "goal": "max", "low": 0, "high": 100},
        "features": [{"name": name, "low": -PARAMETERS, "high": PARAMETERS} for name in ("tip_x", "tip_y")],
    },
    values=("quality", "tip_x", "tip_y"),
    evaluate=_arm,
)
