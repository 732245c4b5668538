"""The CUDA engine: many flows at once, in tiles that stay on the chip for several steps."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

from ..flow import Flow
from ..run import Diverged, Run
from .batch import Batch, Member
from .nested import OpenLattice
from .tiles import Tiling

CAPACITY = 32
STARTERS = 4  # threads

__all__ = ["Batch", "Member", "OpenLattice", "simulate", "simulate_many"]


def simulate_many(
    flows: Sequence[Flow],
    *,
    on_progress: Callable[[list[int]], None] | None = None,
    capacity: int = CAPACITY,
    tiling: Tiling | None = None,
) -> list[Run | Diverged]:
    """Run flows of one grid and sampling interval, up to `capacity` at a time.

    `on_progress` gets the steps done of each flow that has begun, after every launch, and may raise to cancel.
    """
    if len({(flow.solid.shape, flow.interval) for flow in flows}) != 1:
        raise ValueError("give one or more flows that share their grid and sampling interval")
    members: list[Member] = []
    # Each start takes NumPy some milliseconds, in which the card would wait.
    with ThreadPoolExecutor(STARTERS) as pool, closing(pool.map(Member, flows)) as waiting:  # type: ignore[type-var]
        batch = Batch(flows[0], min(capacity, len(flows)), tiling=tiling)
        while batch or len(members) < len(flows):
            for member in islice(waiting, batch.capacity - len(batch)):
                members.append(member)
                batch.add(member)
            batch.advance()
            if on_progress:
                on_progress([member.steps_done for member in members])
    return [member.outcome for member in members if member.outcome]


def simulate(flow: Flow, *, on_progress: Callable[[int], None] | None = None) -> Run:
    """Run a flow, or raise `Diverged`. `on_progress` gets the steps done, and may raise to cancel."""
    (outcome,) = simulate_many([flow], on_progress=(lambda steps: on_progress(*steps)) if on_progress else None)
    if isinstance(outcome, Diverged):
        raise outcome
    return outcome
