"""The services for as long as one command needs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer
from filelock import FileLock, Timeout
from rich.console import Console

from illumap.cli.options import SERVICES
from illumap.cli.stack import Stack
from illumap.client import Client
from illumap.errors import Refusal
from illumap.jobs.job import ACTIVE
from illumap.settings import Settings

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def working(settings: Settings, *, out: Path, **options: Any) -> Iterator[tuple[Stack, Client]]:
    """With workers, so only one command at a time has a store."""
    out.mkdir(parents=True, exist_ok=True)
    settings.data.mkdir(parents=True, exist_ok=True)
    try:
        with (
            FileLock(settings.data / "run.lock", timeout=2),
            (settings.data / "workers.log").open("ab") as log,
            Stack(settings, SERVICES, output=log, **options) as stack,
        ):
            yield stack, Client(stack.url, token=settings.secret)
    except Timeout:
        raise Refusal(
            f"another illumap command is using {settings.data}; wait for it, or give another --data"
        ) from None
    except KeyboardInterrupt:
        console.print("Stopped. Finished evaluations are kept, and the same command carries on.")
        raise typer.Exit(130) from None


@contextmanager
def reading(settings: Settings) -> Iterator[Client]:
    """Without workers, so it may run beside any other command."""
    with Stack(settings, SERVICES, with_workers=(), has_one_caller=True) as stack:
        yield Client(stack.url, token=settings.secret)


def pause_others(client: Client, *, keep: str | None = None) -> None:
    """They would take the cores."""
    for other in client.studies():
        runs_itself = other.definition.evaluator.kind != "external"
        if other.id != keep and other.state in ACTIVE and not other.paused and runs_itself:
            client.study(other.id).pause()
            console.print(
                f"Paused the unfinished study {other.definition.name} ({other.id}); its own command resumes it."
            )
