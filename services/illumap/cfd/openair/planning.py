"""What a request will run, and how long that takes."""

import math
from functools import partial

import sqlalchemy as sa

from illumap.cfd.footprints.records import read_footprint
from illumap.cfd.openair.domain import Domain
from illumap.cfd.openair.passages import explanation, resolved
from illumap.cfd.openair.scene import Scene
from illumap.cfd.openair.schedule import Schedule
from illumap.cfd.presets import Case
from illumap.cfd.solver.nest import updates
from illumap.cfd.solver.open_air import LEVELS
from illumap.contracts.simulations import Estimate, Settings, SimulationRequest
from illumap.errors import Refusal
from illumap.store.tables import simulations

USUAL_RATE = 600e6  # cell updates a second on a laptop's core, until the store has runs to go by
USUAL_LENGTH = 1.15  # of the shortest run
LONG_ENOUGH = 1e8  # cell updates, for a run's time to be more than its overhead


def prepare(request: SimulationRequest, store: sa.Engine) -> Case:
    return case_of(request, _checked_domains(request, store)[0])


def _checked_domains(request: SimulationRequest, store: sa.Engine) -> tuple[list[Domain], list[Domain]]:
    """Its own, and those of its baseline if it has one."""
    scene = resolved(Scene.of(request, partial(read_footprint, store)), request)
    domains = domains_of(request, scene)
    try:
        return domains, domains_of(request, standing) if (standing := scene.as_it_stands()) else []
    except Refusal as refusal:
        raise Refusal(refusal.detail, field="site.baseline") from None


def case_of(settings: Settings, domains: list[Domain]) -> Case:
    schedules = [Schedule.of(domain, settings.steps) for domain in domains]
    stored = settings.model_dump(include={"preset", "engine", "steps", "fidelity", "threshold"})
    return Case(stored | {"most_steps": sum(each.steps(each.most) for each in schedules)}, domains[0].scene.to_bytes())


def domains_of(settings: Settings, scene: Scene) -> list[Domain]:
    assert settings.fidelity
    domains = [Domain(scene, direction, settings.fidelity) for direction, _ in scene.winds]
    for domain in domains:
        domain.check()
    return domains


def estimate(request: SimulationRequest, store: sa.Engine) -> Estimate:
    if request.preset != "open":
        raise Refusal("only the open preset has an estimate", field="preset")
    (domains, standing), rate = _checked_domains(request, store), _rate(store)
    baseline = standing and case_of(request, standing).id
    is_due = baseline and baseline != case_of(request, domains).id and stored_speedup(store, baseline) is None
    return Estimate(
        width_m=domains[0].scene.width,
        cell_m=domains[0].cell,
        cells=max(math.prod(domain.extent.grid) * LEVELS for domain in domains),
        directions=len(domains),
        warnings=domains[0].warnings() + explanation(domains[0].scene),
        seconds=_usual_updates(domains, request.steps) / rate,
        baseline_seconds=_usual_updates(standing, request.steps) / rate if is_due else 0,
    )


def stored_speedup(store: sa.Engine, id: str) -> float | None:
    c = simulations.c
    with store.connect() as connection:
        result = connection.scalar(sa.select(c.result).where(c.id == id, c.state == "done"))
    return result and result["speedup"]


def _usual_updates(domains: list[Domain], steps: int | None) -> int:
    total = 0
    for domain in domains:
        schedule = Schedule.of(domain, steps)
        total += updates(domain.extent.grid, LEVELS, schedule.steps(min(USUAL_LENGTH * schedule.least, schedule.most)))
    return total


def _rate(store: sa.Engine) -> float:
    """That of the latest runs on a CPU."""
    c = simulations.c
    with store.connect() as connection:
        results = connection.scalars(sa.select(c.result).where(c.state == "done").order_by(c.created.desc()).limit(16))
        rates = [
            r["updates"] / r["cpu_seconds"]
            for r in results
            if r["engine"] == "cpu" and r.get("updates", 0) > LONG_ENOUGH
        ]
    return sorted(rates)[len(rates) // 2] if rates else USUAL_RATE
