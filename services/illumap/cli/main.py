"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import io
import logging
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from illumap.cli import evolve, models, upkeep, wind
from illumap.cli.options import SERVICES, WITH_JOBS, Data, EstimateOnly, Service, Workers, one_thread, settings_of

app = typer.Typer(
    help="A map of many good, different designs when each evaluation is expensive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(wind.app)
app.add_typer(models.app)
app.add_typer(evolve.app)
app.add_typer(upkeep.app)


@app.command()
def run(
    problem: Annotated[
        str,
        typer.Argument(help="wind, wind-thesis, maze, polygons, sphere, rastrigin, arm, or a study's TOML file."),
    ],
    budget: Annotated[int | None, typer.Option(help="Evaluations to spend. A larger one extends the study.")] = None,
    seed: Annotated[int | None, typer.Option(help="Another seed is another study.")] = None,
    strategy: Annotated[str | None, typer.Option(help="auto, sphen, sail, map-elites or cma-mae.")] = None,
    steps: Annotated[int | None, typer.Option(help="Time steps of each simulation.")] = None,
    fidelity: Annotated[str | None, typer.Option(help="Of wind: draft, standard or fine.")] = None,
    estimate: EstimateOnly = False,
    data: Data = None,
    out: Annotated[Path, typer.Option(help="The folder for map.png, designs.csv and the drawings.")] = Path(),
    workers: Workers = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For the services.", show_default="a free one")] = 0,
) -> None:
    """Run a study, and write map.png and designs.csv. After a stop, the same command carries on."""
    from illumap.cli.plan import Plan
    from illumap.cli.run import estimate_study, run_study

    study = Plan(
        problem, budget=budget, seed=seed, strategy=strategy, simulation={"steps": steps, "fidelity": fidelity}
    )
    if estimate:
        estimate_study(study, settings_of(data=data), workers=workers)
    else:
        run_study(study, settings_of(data=data), out=out, workers=workers, port=port)


@app.command()
def serve(
    service: Annotated[Service | None, typer.Argument(help="Only this one.", show_default="all")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, show_default="8750")] = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs ILLUMAP_TOKEN.")] = "127.0.0.1",
    data: Data = None,
    workers: Annotated[
        int | None,
        typer.Option(
            min=0, help="Simulations at a time on the CPU; 0 starts no worker at all.", show_default="one a core"
        ),
    ] = None,
) -> None:
    """Serve the HTTP API, with its workers, until Ctrl-C."""
    from illumap.cli.stack import Stack
    from illumap.contracts.base import DEFAULT_PORT
    from illumap.web import logs

    logs.configure(settings := settings_of(data=data), service or "serve")
    services = [service.value] if service else SERVICES
    port = DEFAULT_PORT if port is None else port
    with_workers = [] if workers == 0 else WITH_JOBS
    with Stack(settings, services, host=host, port=port, with_workers=with_workers, workers=workers) as stack:
        page = " its page" if Service.studio in services else ""
        print(f"illumap is serving{page} at {stack.url} and describes its API at {stack.url}/docs", flush=True)
        stack.supervise_forever()


@app.command()
def worker(
    service: Service,
    data: Data = None,
    url: Annotated[str | None, typer.Option(help="Where a search worker finds the other services.")] = None,
    engine: Annotated[
        str | None, typer.Option(help="A cfd worker's: cpu, cuda or lettuce.", show_default="cpu")
    ] = None,
    gpu: Annotated[int | None, typer.Option(min=0, help="Which GPU a cuda worker uses.", show_default="0")] = None,
    attached: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run one worker, which takes jobs from the store."""
    from illumap.cli.worker import run_worker

    if service not in WITH_JOBS:
        raise typer.BadParameter("the studio has no jobs, and so no worker", param_hint="SERVICE")
    if engine and service != Service.cfd:
        raise typer.BadParameter("only a cfd worker has an engine", param_hint="--engine")
    if gpu is not None and engine != "cuda":
        raise typer.BadParameter("only a worker with --engine cuda has a GPU", param_hint="--gpu")
    options = {name: value for name, value in {"engine": engine, "gpu": gpu}.items() if value}
    run_worker(service.value, settings_of(data=data, url=url), attached=attached, **options)


def main() -> None:
    one_thread()
    gc.set_threshold(20_000, 5, 5)  # at the default, collecting takes a fifth of the start-up
    atexit.register(gc.freeze)  # and as much again at the exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe's encoding may lack m², or a user's letters
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="illumap")
    except Exception as error:
        from sqlalchemy.exc import DBAPIError

        from illumap.errors import Refusal, Unavailable
        from illumap.store.database import trouble

        if isinstance(error, DBAPIError):
            sys.exit(f"illumap: {trouble(error)}")
        if isinstance(error, Refusal | Unavailable | OSError):
            sys.exit(f"illumap: {error}")
        raise
