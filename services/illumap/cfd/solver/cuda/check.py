"""Whether this GPU, with its driver and compiler, gives the CPU engine's numbers."""

import math
from collections.abc import Sequence

import numpy as np

from .. import cpu
from ..flow import Flow, thesis_flow
from ..nest import OpenFlow
from ..open_air import Extent, open_flow
from ..run import Diverged, Run
from . import OpenLattice, simulate_many

TOLERANCE = 1e-4


class Disagreement(Exception):
    """The GPU's numbers are not the CPU's."""


def difference(run: Run | Diverged, reference: Run) -> float:
    """The largest relative difference: of the velocity field in the 2-norm, or of any sample."""
    if isinstance(run, Diverged):
        return math.inf
    field = _relative(run.velocity, reference.velocity)
    samples = np.abs([run.u_max / reference.u_max - 1, run.enstrophy / reference.enstrophy - 1]).max()
    return float(np.max([field, samples]))


def small_case() -> list[Flow]:
    """Two lopsided bodies on the thesis grid, so that the very kernel that will do the work is tried."""
    wedge = np.tri(64, dtype=bool)
    return [thesis_flow(wedge, steps=150), thesis_flow(wedge[::-1] & wedge.T, steps=100)]


def small_open_case() -> OpenFlow:
    wedge = np.array([(0, 0), (17, 3), (5, 19), (0, 0)], float)
    return open_flow([wedge], [], Extent.around(wedge, 20), width=20)


def open_difference(flow: OpenFlow, steps: Sequence[int]) -> float:
    """The largest relative difference from the CPU engine, of velocity or force, after each of so many more steps."""
    ours, reference = OpenLattice(flow), cpu.OpenLattice(flow)
    errors = []
    for more in steps:
        one, other = ours.advance(more), reference.advance(more)
        errors += [_relative(one.velocity, other.velocity), _relative(one.force, other.force)]
    return float(np.max(errors))


def _relative(array: np.ndarray, reference: np.ndarray) -> float:
    return float(np.linalg.norm(array - reference) / np.linalg.norm(reference))


def self_check(flows: Sequence[Flow], outdoors: OpenFlow) -> None:
    differences = [difference(run, cpu.simulate(flow)) for flow, run in zip(flows, simulate_many(flows), strict=True)]
    for found in [*differences, open_difference(outdoors, [2**outdoors.levels] * 2)]:
        if not found <= TOLERANCE:
            raise Disagreement(
                f"its results differ from the CPU engine's by {found:.1e}, over the limit of {TOLERANCE:.0e}"
            )
