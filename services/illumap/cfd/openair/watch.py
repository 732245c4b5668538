"""One direction's run: let the start die away, average until the means have converged, then film the flow."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats
from illumap.cfd.openair.domain import INNER, Domain
from illumap.cfd.openair.fields import Fields
from illumap.cfd.openair.schedule import Schedule
from illumap.cfd.openair.tally import Exposed, Tally
from illumap.cfd.solver.nest import RIM, NestedLattice, OpenFlow, updates
from illumap.cfd.solver.open_air import SPEED

FRAME_CELLS = 40_000


class Watched(NamedTuple):
    exposures: dict[str | None, Exposed]
    series: dict[str, Floats]
    """Of the samples that were averaged."""
    converged: bool
    fields: Fields
    steps: int
    updates: int
    cpu_seconds: float


def watch(
    domain: Domain, schedule: Schedule, start: Callable[[OpenFlow], NestedLattice], on_progress: Callable[[int], None]
) -> Watched:
    """Or `Diverged`. `on_progress` gets the steps done, and may raise to cancel."""
    started, flow, width = time.thread_time(), domain.flow(), domain.grade.cells
    lattice, tally, (wake, _) = start(flow), Tally(domain, schedule.block), domain.wake
    rows, total, in_wake = [], np.zeros((2, *wake.shape)), wake.astype(np.float32).ravel()

    for sample in range(1, schedule.settling + 2 * schedule.most):
        step, velocity, force = lattice.advance(schedule.interval)
        on_progress(step)
        velocity = velocity * np.float32(1 / SPEED)
        inner = velocity[INNER]
        square, curl = inner[0] * inner[0] + inner[1] * inner[1], _vorticity(velocity)
        rows.append((step, square.max() ** 0.5, (curl * curl).ravel() @ in_wake, *force / (SPEED**2 * width / 2)))
        if (averaged := sample - schedule.settling) > 0:
            total += inner
            if tally.add(square) and averaged >= schedule.least:
                converged = tally.error() <= domain.grade.aim
                if converged or averaged >= schedule.most:
                    break

    coarsening, film = math.ceil(math.sqrt(wake.size / FRAME_CELLS)), []
    for _ in range(schedule.frames):
        step, velocity, _ = lattice.advance(schedule.frame_interval)
        on_progress(step)
        film.append(_coarsened(_vorticity(velocity) * domain.air, coarsening) * np.float32(width / SPEED))

    series = dict(zip(("step", "u_max", "enstrophy", "drag", "lift"), np.array(rows).T, strict=True))
    speed, gust = tally.fields()
    fields = Fields(
        placement=domain.placement,
        velocity=total / averaged,
        speedup=tally.over_disc(speed),
        gust=tally.over_disc(gust),
        film=np.array(film),
        coarsening=coarsening,
        frame_time=schedule.frame_interval * SPEED / width,
        series=series,
        settling=schedule.settling,
    )
    averages = {name: values[schedule.settling :] for name, values in series.items()}
    return Watched(
        tally.exposures(),
        averages,
        converged,
        fields,
        step,
        updates(flow.grid, flow.levels, step),
        time.thread_time() - started,
    )


def _vorticity(velocity: np.ndarray) -> np.ndarray:
    """Inside the rim, anticlockwise."""
    (ux, uy), inside, after, before = velocity, np.s_[RIM:-RIM], np.s_[RIM + 1 : 1 - RIM], np.s_[RIM - 1 : -1 - RIM]
    return ((uy[after, inside] - uy[before, inside]) - (ux[inside, after] - ux[inside, before])) * np.float32(0.5)


def _coarsened(field: np.ndarray, by: int) -> np.ndarray:
    nx, ny = np.array(field.shape) // by
    return sum(field[i : nx * by : by, j : ny * by : by] for i in range(by) for j in range(by)) / by**2  # type: ignore[return-value]
