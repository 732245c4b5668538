"""`illumap simulate`: one building's flow, with its pictures and fields."""

import time
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from illumap.cli import files, reports
from illumap.cli.plan import Plan
from illumap.cli.progress import follow_simulation
from illumap.cli.session import console, pause_others, reading, working
from illumap.client import Client
from illumap.contracts.simulations import CAVEAT, OpenResult, Simulation, SimulationRequest
from illumap.errors import Refusal, refusal_of
from illumap.settings import Settings


def simulate(
    fields: dict[str, Any], study: Plan | None, settings: Settings, *, out: Path, workers: int | None, each: bool
) -> None:
    """`fields` are those of a request, with files for regions. They are laid over those of the `study`."""
    _check(fields)
    engine = fields.get("engine") or (study and study.engine) or "auto"
    alone = {"with_workers": ["cfd"], "has_one_caller": True}
    with working(settings, out=out, engine=engine, workers=workers, **alone) as (stack, client):
        request = _announced(client, fields, study)
        pause_others(client)
        started, simulation = time.monotonic(), client.start_simulation(**request)
        try:
            for module in ("pictures", "modes"):  # slow to import, and this process would only wait
                import_module(f"illumap.cfd.openair.{module}")
            simulation = follow_simulation(client, simulation, console, meanwhile=stack.supervise)
        except KeyboardInterrupt:
            client.cancel_simulation(simulation.id)  # or the next command's workers would take it up
            raise
        if not isinstance(result := simulation.result, OpenResult):
            raise Refusal(f"the simulation is {simulation.state}: {simulation.reason or 'run it again'}")
        console.print(f"Done after {reports.duration(time.monotonic() - started)}.")
        console.print(*reports.open_result(result), CAVEAT, sep="\n")
        console.print(reports.wrote(_write(client, simulation, out, each=each)))


def estimate_simulation(fields: dict[str, Any], study: Plan | None, settings: Settings) -> None:
    _check(fields)
    with reading(settings) as client:
        _announced(client, fields, study)
    console.print(CAVEAT)


def _check(fields: dict[str, Any]) -> None:
    try:
        SimulationRequest(**files.uploaded(fields, Path(), None))
    except ValidationError as invalid:
        raise refusal_of(invalid) from None


def _announced(client: Client, fields: dict[str, Any], study: Plan | None) -> dict[str, Any]:
    request = files.uploaded(fields, Path(), client)
    if study:
        under = study.simulation(client)
        request = under | request | {"site": under["site"] | request.get("site", {})}
    estimate = client.estimate_simulation(**request)
    console.print(f"The simulation has {reports.simulation_estimate(estimate)}")
    if estimate.baseline_seconds:
        console.print(f"The baseline is simulated first, in about {reports.duration(estimate.baseline_seconds)} more.")
    return request


def _write(client: Client, simulation: Simulation, out: Path, *, each: bool) -> list[Path]:
    (summary := out / "result.json").write_text(simulation.model_dump_json(indent=2), "utf-8")
    paths = [client.download_simulation(simulation.id, name, out / name) for name in simulation.files]
    if each and isinstance(simulation.result, OpenResult):
        for direction in (flow.direction for flow in simulation.result.directions):
            (folder := out / f"from-{direction:g}").mkdir(exist_ok=True)
            for name in simulation.files:
                client.download_simulation(simulation.id, name, folder / name, direction=direction)
            paths.append(folder)
    return [summary, *paths]
