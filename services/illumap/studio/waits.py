"""Waiting for other services' work. The studio polls, so that a wait takes one waiter's place and not two."""

from collections.abc import Callable
from typing import TypeVar

from illumap.contracts.base import ENDED, Job
from illumap.web.replies import wait_until

J = TypeVar("J", bound=Job)


def ended(job: J, read: Callable[[str], J], seconds: float) -> J:
    """The job once it has ended, or as it is when the time is up."""
    return job if job.state in ENDED else wait_until(lambda: read(job.id), lambda seen: seen.state in ENDED, seconds)
