"""The `thesis` preset, as a `Preset`."""

import time
from collections.abc import Callable

import sqlalchemy as sa

from illumap.cfd.averaging import mean_of, settled
from illumap.cfd.masks import mask_of, pack_mask, unpack_mask
from illumap.cfd.presets import Case, Solved, Solver
from illumap.cfd.pruning import fields_of
from illumap.cfd.solver import thesis_flow
from illumap.cfd.thesis.recording import Recording
from illumap.contracts.simulations import Series, SimulationRequest, ThesisResult, Viewing
from illumap.errors import Refusal
from illumap.store.database import Row


def prepare(request: SimulationRequest, store: sa.Engine) -> Case:
    settings = {"preset": request.preset, "engine": request.engine, "most_steps": request.steps}
    return Case(settings, pack_mask(mask_of(request.shape)))


def solve(case: Case, solver: Solver, store: sa.Engine, on_progress: Callable[[int], None]) -> Solved:
    flow = thesis_flow(unpack_mask(case.shape), steps=case.settings["most_steps"])
    started, cpu_started = time.perf_counter(), time.thread_time()
    run = solver.engine.simulate(flow, on_progress=on_progress, **{"cores": solver.cores} if solver.cores else {})
    seconds, cpu_seconds = time.perf_counter() - started, time.thread_time() - cpu_started

    recording = Recording.of(flow, run)
    u_max, enstrophy = mean_of(settled(recording.u_max)), mean_of(settled(recording.enstrophy))
    result = ThesisResult(
        u_max=u_max.value,
        u_max_se=u_max.error,
        enstrophy=enstrophy.value,
        enstrophy_se=enstrophy.error,
        engine=solver.name,
        seconds=seconds,
        cpu_seconds=cpu_seconds,
    )
    return Solved(result, flow.steps, recording.to_bytes())


def files(row: Row) -> list[str]:
    return ["flow.png"]


def file(row: Row, name: str, viewing: Viewing, store: sa.Engine) -> bytes:
    from illumap.cfd.thesis.picture import picture  # Matplotlib is slow to import

    return picture(_recording(row, viewing.direction, store))


def series(row: Row, direction: float | None, store: sa.Engine) -> Series:
    recording = _recording(row, direction, store)
    return Series(step=recording.step.tolist(), u_max=recording.u_max.tolist(), enstrophy=recording.enstrophy.tolist())


def _recording(row: Row, direction: float | None, store: sa.Engine) -> Recording:
    if direction is not None:
        raise Refusal("the thesis preset has only one; leave it out", field="direction")
    return Recording.from_bytes(fields_of(store, row.id))
