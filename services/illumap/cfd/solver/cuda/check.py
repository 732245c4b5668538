"""Whether this GPU, with its driver and compiler, gives the CPU engine's numbers."""

import math
from collections.abc import Sequence

import numpy as np

from .. import cpu
from ..flow import Flow, thesis_flow
from ..run import Diverged, Run
from . import simulate_many

TOLERANCE = 1e-4


class Disagreement(Exception):
    """The GPU's numbers are not the CPU's."""


def difference(run: Run | Diverged, reference: Run) -> float:
    """The largest relative difference: of the velocity field in the 2-norm, or of any sample."""
    if isinstance(run, Diverged):
        return math.inf
    field = np.linalg.norm(run.velocity - reference.velocity) / np.linalg.norm(reference.velocity)
    samples = np.abs([run.u_max / reference.u_max - 1, run.enstrophy / reference.enstrophy - 1]).max()
    return float(np.max([field, samples]))


def small_case() -> list[Flow]:
    """Two lopsided bodies on the thesis grid, so that the very kernel that will do the work is tried."""
    wedge = np.tri(64, dtype=bool)
    return [thesis_flow(wedge, steps=150), thesis_flow(wedge[::-1] & wedge.T, steps=100)]


def self_check(flows: Sequence[Flow]) -> None:
    for flow, run in zip(flows, simulate_many(flows), strict=True):
        if not (found := difference(run, cpu.simulate(flow))) <= TOLERANCE:
            raise Disagreement(
                f"its results differ from the CPU engine's by {found:.1e}, over the limit of {TOLERANCE:.0e}"
            )
