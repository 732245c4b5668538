"""The job that runs one simulation."""

import math
import signal
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from importlib import import_module
from typing import NamedTuple

import sqlalchemy as sa

from illumap.cfd.engines import AUTO, queue_of, require
from illumap.cfd.machine import cores
from illumap.cfd.presets import Case, Solver, preset
from illumap.cfd.solver import Diverged
from illumap.context import Context
from illumap.jobs.heartbeat import serving
from illumap.jobs.job import ACTIVE, Handler, Job
from illumap.store.database import OUTAGES
from illumap.store.tables import flows, simulations

REPORT_SECONDS = 1.0


class Engine(NamedTuple):
    load: Callable[[], Solver]
    jobs: int = 1  # at a time


class SpareCores:
    """A simulation's share of the cores that the CPU workers stand for: more than one only while some are idle."""

    def __init__(self, context: Context) -> None:
        self._context, self._share, self._asked = context, 1, -math.inf

    def __call__(self) -> int:
        if time.monotonic() - self._asked >= REPORT_SECONDS:
            with suppress(*OUTAGES):
                self._share = self._ask()
            self._asked = time.monotonic()
        return self._share

    def _ask(self) -> int:
        store, timeout = self._context.store, self._context.settings.heartbeat_timeout
        with store.connect() as connection:
            active = connection.scalar(sa.select(sa.func.count()).where(simulations.c.state.in_(ACTIVE)))
        return max(1, min(cores(), len(serving(store, queue_of("cpu"), timeout=timeout))) // (active or 1))


def handlers(context: Context, *, engine: str = "cpu", gpu: int = 0) -> list[Handler]:
    started = start_engine(context, engine, gpu)
    # A worker listens to two queues but has one core. A GPU keeps its own line of waiting flows.
    run = partial(simulate, engine=started, turn=threading.Lock() if started.jobs == 1 else nullcontext())
    named = Handler(queue_of(engine), simulations, run, started.jobs)
    if engine not in AUTO:
        return [named]
    return [named, Handler(AUTO[engine], simulations, run, started.jobs, ranking=list(AUTO.values()))]


def start_engine(context: Context, name: str, gpu: int = 0) -> Engine:
    require(name)
    if name == "cuda":
        from illumap.cfd.batcher import CAPACITY, Batcher

        # The signal makes the worker hand its jobs back and end.
        batcher = Batcher(gpu, on_failure=partial(signal.raise_signal, signal.SIGTERM))
        return Engine(lambda: Solver(name, batcher, None), CAPACITY)
    spare = SpareCores(context) if name == "cpu" else None
    # Imported by the first job, so that an idle worker doesn't hold torch.
    return Engine(lambda: Solver(name, import_module(f"illumap.cfd.solver.{name}"), spare))


def simulate(job: Job, *, engine: Engine, turn: AbstractContextManager[object]) -> None:
    solver = engine.load()
    with turn:
        row, reported = job.set(state="running", steps_done=0), time.perf_counter()

        def report(steps: int) -> None:
            nonlocal reported
            if time.perf_counter() - reported >= REPORT_SECONDS:
                job.report(steps_done=steps)
                reported = time.perf_counter()

        try:
            solved = preset(row.settings["preset"]).solve(Case(row.settings, row.shape), solver, job.store, report)
        except Diverged as diverged:
            job.set(state="failed", reason=str(diverged), final=True)
            return

    fields = flows.insert().values(id=job.id, arrays=solved.arrays)
    job.set(fields, state="done", steps_done=solved.steps, result=solved.result.model_dump())
