"""Showing a running study or simulation: a bar in a terminal, a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from illumap.client import Client, StudyHandle
from illumap.contracts.base import ENDED
from illumap.contracts.simulations import Simulation
from illumap.contracts.studies import Study

LINE_SECONDS = 10


def follow(handle: StudyHandle, console: Console, *, meanwhile: Callable[[], None]) -> Study:
    """Until the study ends."""
    study, started = handle.status(), time.monotonic()
    before = study.evaluations
    with _showing(console) as show:
        while True:
            seen, budget, ended = study.evaluations, study.definition.budget, study.state in ENDED
            text = f"{seen:,}/{budget:,} evaluated, {_clock(time.monotonic() - started)} so far"
            if not ended:
                seconds = handle.summary().seconds_left
                left = f"about {_clock(seconds)} left" if seconds and seen > before else "estimating the time left"
                text += f", {'paused' if study.paused else study.reason or left}"
            show(text, seen / budget, ended)
            if ended:
                return study
            meanwhile()
            study = handle.status(wait=0.5)


def follow_simulation(
    client: Client, simulation: Simulation, console: Console, *, meanwhile: Callable[[], None]
) -> Simulation:
    """Until it ends."""
    started = time.monotonic()
    with _showing(console) as show:
        while simulation.state not in ENDED:
            done, most = simulation.steps_done, simulation.steps
            show(f"{done:,} of at most {most:,} steps, {_clock(time.monotonic() - started)} so far", done / most, False)
            meanwhile()
            simulation = client.simulation(simulation.id, wait=0.5)
        show(f"{simulation.steps_done:,} steps", float(simulation.state == "done"), True)
    return simulation


@contextmanager
def _showing(console: Console) -> Iterator[Callable[[str, float, bool], None]]:
    """Gives a function that takes the text, the share that is done, and whether this is the last."""
    printed = time.monotonic()

    def show(text: str, share: float, last: bool) -> None:
        nonlocal printed
        bar.update(task, description=text, completed=share)
        if not console.is_terminal and (time.monotonic() - printed >= LINE_SECONDS or last):
            console.print(text)
            printed = time.monotonic()

    with Progress(
        BarColumn(), TextColumn("{task.description}"), console=console, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)
        yield show


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
