"""The job that runs one simulation."""

import threading
import time
from contextlib import suppress
from functools import partial
from importlib import import_module

from illumap.cfd.averaging import mean_of, settled
from illumap.cfd.engines import queue_of, require
from illumap.cfd.masks import unpack_mask
from illumap.cfd.recording import Recording
from illumap.cfd.solver import Diverged, thesis_flow
from illumap.context import Context
from illumap.contracts.simulations import Result
from illumap.jobs.job import Handler, Job
from illumap.store.database import OUTAGES
from illumap.store.tables import flows, simulations

REPORT_SECONDS = 1.0

_core = threading.Lock()  # a worker listens to two queues but has one core


def handlers(context: Context, *, engine: str = "cpu") -> list[Handler]:
    require(engine)
    served = [engine] if engine == "lettuce" else [engine, "auto"]
    return [Handler(queue_of(name), simulations, partial(simulate, engine=engine)) for name in served]


def simulate(job: Job, *, engine: str) -> None:
    solver = import_module(f"illumap.cfd.solver.{engine}")
    with _core:
        row = job.set(state="running", steps_done=0)
        flow = thesis_flow(unpack_mask(row.mask), steps=row.settings["steps"])
        started = reported = time.perf_counter()
        cpu_started = time.thread_time()

        def report(steps: int) -> None:
            nonlocal reported
            if time.perf_counter() - reported >= REPORT_SECONDS:
                with suppress(*OUTAGES):
                    job.set(steps_done=steps)  # raises once the simulation is cancelled
                reported = time.perf_counter()

        try:
            run = solver.simulate(flow, on_progress=report)
        except Diverged as diverged:
            job.set(state="failed", reason=str(diverged), final=True)
            return
        seconds, cpu_seconds = time.perf_counter() - started, time.thread_time() - cpu_started

    recording = Recording.of(flow, run)
    u_max, enstrophy = mean_of(settled(recording.u_max)), mean_of(settled(recording.enstrophy))
    result = Result(
        u_max=u_max.value,
        u_max_se=u_max.error,
        enstrophy=enstrophy.value,
        enstrophy_se=enstrophy.error,
        engine=engine,
        seconds=seconds,
        cpu_seconds=cpu_seconds,
    )
    arrays = recording.to_bytes()
    with job.store.begin() as connection:
        job.update(connection, state="done", steps_done=flow.steps, result=result.model_dump())
        connection.execute(flows.insert().values(id=job.id, arrays=arrays))
