"""Showing a running study: a bar in a terminal, a line now and then in a log."""

import time
from collections.abc import Callable
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from illumap.client import StudyHandle
from illumap.contracts.base import ENDED
from illumap.contracts.studies import Study

LINE_SECONDS = 10


def follow(handle: StudyHandle, console: Console, *, meanwhile: Callable[[], None]) -> Study:
    """Until the study ends."""
    study = handle.status()
    started = printed = time.monotonic()
    before, measured, rate = study.evaluations, started, 0.0
    with Progress(
        BarColumn(), TextColumn("{task.description}"), console=console, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("")
        while True:
            now, budget, seen = time.monotonic(), study.definition.budget, study.evaluations
            left = "estimating the time left"
            if rate:
                left = f"about {_clock(max((budget - seen) / rate - (now - measured), 0))} left"
            text = f"{seen:,}/{budget:,} evaluated, {_clock(now - started)} so far"
            text += "" if study.state in ENDED else f", {'paused' if study.paused else left}"
            bar.update(task, description=text, completed=seen, total=budget)
            if not console.is_terminal and (now - printed >= LINE_SECONDS or study.state in ENDED):
                console.print(text)
                printed = now
            if study.state in ENDED:
                return study
            meanwhile()
            time.sleep(0.5)
            if (study := handle.status()).evaluations > seen:
                measured = time.monotonic()
                rate = (study.evaluations - before) / (measured - started)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
