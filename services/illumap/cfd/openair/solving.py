"""A simulation's directions, and the baseline that it is compared with."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import sqlalchemy as sa

from illumap.cfd.openair.fields import pack_fields
from illumap.cfd.openair.planning import case_of, domains_of, stored_speedup
from illumap.cfd.openair.results import measures, site_speedup
from illumap.cfd.openair.scene import Scene
from illumap.cfd.openair.schedule import Schedule
from illumap.cfd.openair.watch import Watched, watch
from illumap.cfd.presets import Case, Solved, Solver
from illumap.cfd.solver import Diverged
from illumap.contracts.simulations import OpenResult, Settings
from illumap.store.database import insert, now
from illumap.store.tables import flows, simulations


def solve(case: Case, solver: Solver, store: sa.Engine, on_progress: Callable[[int], None]) -> Solved:
    scene = Scene.from_bytes(case.shape)
    settings = Settings(**{name: value for name, value in case.settings.items() if name != "most_steps"})
    baseline = (standing := scene.as_it_stands()) and case_of(settings, domains_of(settings, standing))
    threshold = settings.threshold
    if baseline and baseline.id != case.id:
        speedup = _baseline_speedup(baseline, solver, store, lambda _: on_progress(0))
        threshold = threshold or speedup

    domains, started = domains_of(settings, scene), time.perf_counter()
    done = [0] * len(domains)

    def report(index: int, steps: int) -> None:
        done[index] = steps
        on_progress(sum(done))

    def run(index: int) -> Watched:
        schedule = Schedule.of(domains[index], settings.steps)
        return watch(domains[index], schedule, solver.engine.OpenLattice, partial(report, index))

    with ThreadPoolExecutor(solver.cores() if solver.cores else 1, thread_name_prefix="direction") as pool:
        runs = list(pool.map(run, range(len(domains))))
    if baseline and threshold is None:
        threshold = site_speedup(domains, runs)
    result = OpenResult(
        **measures(domains, runs, threshold),
        baseline=baseline.id if baseline else None,
        fidelity=settings.fidelity,
        engine=solver.name,
        seconds=time.perf_counter() - started,
    )
    return Solved(result, sum(done), pack_fields([run.fields for run in runs]))


def _baseline_speedup(case: Case, solver: Solver, store: sa.Engine, on_progress: Callable[[int], None]) -> float:
    """From the store, or else run here and stored: to wait for another worker could be to wait for this one."""
    if (speedup := stored_speedup(store, case.id)) is not None:
        return speedup
    try:
        solved = solve(case, solver, store, on_progress)
    except Diverged as diverged:
        raise Diverged(f"The site's baseline could not be simulated. {diverged}") from None
    c = simulations.c
    ended = {"state": "done", "reason": None, "steps_done": solved.steps, "result": solved.result.model_dump()}
    with store.begin() as connection:
        row = insert(connection, simulations).values(id=case.id, created=now(connection), **case._asdict(), **ended)
        connection.execute(row.on_conflict_do_update(index_elements=["id"], set_=ended, where=c.state != "done"))
        connection.execute(insert(connection, flows).values(id=case.id, arrays=solved.arrays).on_conflict_do_nothing())
        return connection.execute(sa.select(c.result).where(c.id == case.id)).scalar_one()["speedup"]
