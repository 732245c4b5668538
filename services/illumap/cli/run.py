"""`illumap run`: the services, one study, and its map."""

from pathlib import Path

from illumap.cad import MEDIA_TYPES
from illumap.cfd.machine import cores
from illumap.cli import reports
from illumap.cli.carrying import find_or_create
from illumap.cli.plan import Plan
from illumap.cli.progress import follow
from illumap.cli.session import console, reading, working
from illumap.cli.stack import Stack
from illumap.client import StudyHandle
from illumap.contracts.simulations import CAVEAT
from illumap.contracts.strategies import MODEL_FREE
from illumap.contracts.studies import Study
from illumap.errors import Refusal
from illumap.search.defining import Workers
from illumap.search.wording import runs
from illumap.settings import Settings

DRAWINGS = [f"designs.{format}" for format in MEDIA_TYPES]
PREDICTED_FROM = 32  # samples; a search on a model of fewer finds mostly its errors


def run_study(plan: Plan, settings: Settings, *, out: Path, workers: int | None, port: int) -> None:
    options = {"port": port, "engine": plan.engine, "with_workers": plan.with_workers, "workers": workers}
    with working(settings, out=out, **options) as (stack, client):
        # The service would count only the workers that have finished starting.
        definition = plan.definition(client, Workers(len(stack.solvers), len(stack.gpus)))
        handle = find_or_create(client, definition, start_from=plan.start_from, derived=plan.derived)
        _write(handle, finish(handle, stack), out)


def estimate_study(plan: Plan, settings: Settings, *, workers: int | None) -> None:
    with reading(settings) as client:
        definition = plan.definition(client, Workers(workers := workers or cores()))
        estimate = client.estimate_study(cores=workers, **definition.model_dump())
    console.print(f"{definition.name}: {runs(definition.budget, definition.simulation)}.")
    console.print(reports.designs(definition), reports.study_estimate(estimate), CAVEAT, sep="\n")


def finish(handle: StudyHandle, stack: Stack) -> Study:
    """Says what the study will do, and follows it until it is done."""
    _introduce(handle, stack)
    study = follow(handle, console, meanwhile=stack.supervise)
    if study.state != "done":
        raise Refusal(f"the study is {study.state}: {study.reason or 'the same command resumes it'}")
    return study


def _introduce(handle: StudyHandle, stack: Stack) -> None:
    study = handle.status()
    definition, address = study.definition, f"{stack.url}/v1/studies/{study.id}"
    work, simulates = runs(definition.budget, None), bool(stack.gpus or stack.solvers)
    if simulates:
        gpus = f"{len(stack.gpus)} GPUs" if len(stack.gpus) > 1 else "the GPU"
        pace = f"in batches on {gpus}" if stack.gpus else f"{len(stack.solvers)} at a time"
        work = f"{runs(definition.budget, definition.simulation)}, {pace}"
    if definition.evolution:
        work += f", bred with seed {definition.seed}"
    elif definition.reference.origin is None:
        work += f", chosen by {definition.strategy.name} with seed {definition.seed}"
    console.print(f"{definition.name}: {work}.")
    if definition.designs and definition.reference.origin is None:
        console.print(reports.designs(definition))
    if definition.designs and simulates and study.state != "done":
        estimate = reports.study_estimate(handle.estimate(cores=len(stack.solvers) or cores()))
        console.print(estimate + (" The GPU should be faster." if stack.gpus else ""))
    console.print(f"While it runs, watch it at {stack.url}/#/studies/{study.id}")
    if definition.evaluator.kind == "external":
        console.print(f"It waits for your evaluator: POST {address}/ask, then POST {address}/tell.")
        console.print("With --port, that address is the same each time.")
    if (evaluator := definition.evaluator).solver:
        console.print(f"The solver {evaluator.solver} evaluates it, {evaluator.concurrency} at a time.")
    if study.given:
        console.print(f"It starts from {study.given:,} earlier samples.")
    if study.evaluations:
        console.print(f"Carrying on after {study.evaluations:,} evaluations.")


def _write(handle: StudyHandle, study: Study, out: Path) -> None:
    archive, overlay = handle.archive(), {}
    is_modelled = archive.elites and study.definition.strategy.name not in MODEL_FREE
    if is_modelled and study.evaluations + study.given - study.failed < PREDICTED_FROM:
        console.print(f"The map has no predictions, which need {PREDICTED_FROM} evaluated designs to be worth a look.")
    elif is_modelled:
        console.print("Predicting designs for the empty cells.")
        overlay = {"map": handle.prediction_map().id}
    paths = [handle.download(name, out / name, **overlay) for name in ("map.png", "designs.csv")]
    console.print(reports.summary(study, archive))
    paths += (handle.download(name, out / name) for name in DRAWINGS if study.definition.designs and archive.elites)
    if study.definition.maze and archive.elites:
        paths.append(handle.download("paths.png", out / "paths.png"))
    console.print(reports.wrote(paths))
