"""The phenotype service's jobs."""

from illumap.context import Context
from illumap.jobs.job import Handler
from illumap.phenotype.sampling import jobs as sampling
from illumap.phenotype.training import jobs as training


def handlers(context: Context) -> list[Handler]:
    return [handler for part in (sampling, training) for handler in part.handlers(context)]
