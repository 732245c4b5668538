"""Training networks on a data set."""

import time
from functools import lru_cache
from typing import TYPE_CHECKING

import sqlalchemy as sa

from illumap.context import Context
from illumap.contracts.evolution import Contents, TrainingRequest
from illumap.jobs.job import Handler, Job
from illumap.store.records import find
from illumap.store.tables import datasets, trainings

if TYPE_CHECKING:
    from illumap.phenotype.training.parts import Parts

CHECK_SECONDS = 1  # between looks at whether the training is still wanted


def handlers(context: Context) -> list[Handler]:
    return [Handler(trainings.name, trainings, train)]


def train(job: Job) -> None:
    request, checked = TrainingRequest.model_validate_json(job.set(state="running").request), time.monotonic()

    def meanwhile() -> None:
        nonlocal checked
        if time.monotonic() > checked + CHECK_SECONDS:
            job.report(state="running")
            checked = time.monotonic()

    parts = parts_of(job.store, request.dataset)
    trained = parts.train(request, parts.networks(request), meanwhile)
    job.set(state="done", result=trained.model_dump_json().encode())


@lru_cache(maxsize=2)
def parts_of(store: sa.Engine, id: str) -> "Parts":
    from illumap.phenotype.training.parts import Parts  # Numba is slow to import

    row = find(store, datasets, id, whole=True)
    return Parts.of(Contents(**row.contents), row.data)
