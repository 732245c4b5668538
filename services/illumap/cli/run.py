"""`illumap run`: the services, one study, and its map."""

from pathlib import Path

import typer
from filelock import FileLock, Timeout
from rich.console import Console

from illumap.cfd.engines import FULL_BATCH
from illumap.cli.plan import Plan
from illumap.cli.progress import follow
from illumap.cli.stack import Stack
from illumap.client import Client, StudyHandle
from illumap.contracts.definitions import Definition
from illumap.contracts.results import Archive
from illumap.contracts.simulations import THESIS_STEPS
from illumap.contracts.strategies import MODEL_FREE
from illumap.contracts.studies import Study
from illumap.errors import Refusal
from illumap.jobs.job import ACTIVE
from illumap.settings import Settings

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def run_study(plan: Plan, settings: Settings, *, out: Path, workers: int | None, port: int) -> None:
    out.mkdir(parents=True, exist_ok=True)
    settings.data.mkdir(parents=True, exist_ok=True)
    simulation = plan.definition.simulation if plan.definition.evaluator.kind == "built-in" else None
    engine = simulation.engine if simulation else None

    services = ["search", "surrogate", "cfd"]
    try:
        with (
            FileLock(settings.data / "run.lock", timeout=2),
            (settings.data / "workers.log").open("ab") as log,
            Stack(
                settings, services, port=port, engine=engine, simulates=bool(engine), workers=workers, output=log
            ) as stack,
        ):
            client = Client(stack.url, token=settings.secret)
            handle = _find_or_create(client, _keeping_busy(stack, plan))
            _introduce(handle.status(), stack)
            study = follow(handle, console, meanwhile=stack.supervise)
            if study.state != "done":
                raise Refusal(f"the study is {study.state}: {study.reason or 'the same command resumes it'}")
            _write(handle, study, out)
    except Timeout:
        raise Refusal(f"another `illumap run` is using {settings.data}; wait for it, or give another --data") from None
    except KeyboardInterrupt:
        console.print("Stopped. Finished evaluations are kept, and the same command carries on.")
        raise typer.Exit(130) from None


def _keeping_busy(stack: Stack, plan: Plan) -> Plan:
    """The plan with enough simulations out for the workers, unless it says how many."""
    if "overlap" not in plan.derived:
        return plan
    strategy = plan.definition.strategy
    overlap = max(strategy.overlap, 2 * len(stack.solvers), FULL_BATCH * len(stack.gpus))
    update = {"strategy": strategy.model_copy(update={"overlap": overlap})}
    return plan._replace(definition=plan.definition.model_copy(update=update))


def _find_or_create(client: Client, plan: Plan) -> StudyHandle:
    """The same study at a budget no larger, carried on; else a new one."""
    definition, start_from, derived = plan

    def identity(of: Definition) -> dict[str, object]:
        return of.model_dump(exclude={"budget": True, "strategy": derived})

    studies = list(client.studies())
    same = [s for s in studies if identity(s.definition) == identity(definition) and bool(s.given) == bool(start_from)]
    fitting = [s for s in same if s.evaluations + s.pending <= definition.budget]
    found = max(fitting, key=lambda study: study.evaluations, default=None)

    for other in studies:
        if (
            other is not found
            and other.state in ACTIVE
            and not other.paused
            and other.definition.evaluator.kind == "built-in"
        ):
            client.study(other.id).pause()
            console.print(
                f"Paused the unfinished study {other.definition.name} ({other.id}); its own command resumes it."
            )
    if found is None:
        source = client.study(start_from) if isinstance(start_from, str) else start_from
        return client.create_study(start_from=source, **definition.model_dump())
    if start_from:
        console.print("start_from was read when this study began. To read it again, give another name or seed.")
    handle = client.study(found.id)
    handle.set_budget(definition.budget)
    handle.resume()
    return handle


def _introduce(study: Study, stack: Stack) -> None:
    definition, address = study.definition, f"{stack.url}/v1/studies/{study.id}"
    work = f"{definition.budget:,} evaluations"
    if (stack.gpus or stack.solvers) and definition.simulation:
        gpus = f"{len(stack.gpus)} GPUs" if len(stack.gpus) > 1 else "the GPU"
        pace = f"in batches on {gpus}" if stack.gpus else f"{len(stack.solvers)} at a time"
        work = f"{definition.budget:,} simulations of {definition.simulation.steps:,} steps, {pace}"
    console.print(f"{definition.name}: {work}, chosen by {definition.strategy.name} with seed {definition.seed}.")
    if definition.problem == "wind":
        console.print(
            f"This is the short study. `illumap run wind-thesis` runs 1,024 simulations of {THESIS_STEPS:,} steps."
        )
    console.print(f"While it runs, the study is at {address}")
    if definition.evaluator.kind == "external":
        console.print(f"It waits for your evaluator: POST {address}/ask, then POST {address}/tell.")
    if study.given:
        console.print(f"It starts from {study.given:,} earlier samples.")
    if study.evaluations:
        console.print(f"Carrying on after {study.evaluations:,} evaluations.")


def _write(handle: StudyHandle, study: Study, out: Path) -> None:
    archive, overlay = handle.archive(), {}
    if archive.elites and study.definition.strategy.name not in MODEL_FREE:
        console.print("Predicting designs for the empty cells.")
        overlay = {"map": handle.prediction_map().id}
    paths = [handle.download(name, out / name, **overlay) for name in ("map.png", "designs.csv")]
    console.print(_summary(study, archive))
    console.print(f"Wrote {paths[0]} and {paths[1]}.")


def _summary(study: Study, archive: Archive) -> str:
    objective = archive.objective
    text = f"{len(archive.elites):,} of {archive.cells:,} cells hold an evaluated design"
    if objective.threshold is not None:
        within = sum(objective.is_met(elite.standing(objective.name)) for elite in archive.elites)
        text += f", {within:,} of them within the threshold of {objective.threshold:g} for {objective.name}"
    return text + (f". {study.failed:,} designs could not be evaluated." if study.failed else ".")
