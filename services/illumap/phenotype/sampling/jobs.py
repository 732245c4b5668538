"""Networks' outputs on fixed inputs."""

from illumap.context import Context
from illumap.jobs.job import Handler


def handlers(context: Context) -> list[Handler]:
    return []
