"""The ring maze."""

from illumap.context import Context
from illumap.jobs.job import Handler


def handlers(context: Context) -> list[Handler]:
    return []
