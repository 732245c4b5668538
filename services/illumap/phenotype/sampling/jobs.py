"""The job that samples a stored batch of networks."""

import time

import sqlalchemy as sa
from pydantic_core import from_json

from illumap.arrays import pack
from illumap.context import Context
from illumap.contracts.phenotypes import MAX_JOB_SECONDS, Sampling
from illumap.errors import Refusal
from illumap.jobs.job import Handler, Job
from illumap.phenotype.networks.running import Plan
from illumap.phenotype.sampling.records import probes_of
from illumap.store.tables import phenotype_data, phenotype_sets

LOOK_SECONDS = 1


def handlers(context: Context) -> list[Handler]:
    return [Handler(phenotype_sets.name, phenotype_sets, sample_set)]


def sample_set(job: Job) -> None:
    is_mine = phenotype_data.c.id == job.id
    with job.store.begin() as connection:
        probes = job.update(connection, state="running").probes
        data = connection.execute(sa.select(phenotype_data.c.data).where(is_mine)).scalar_one()
    networks = Sampling(networks=from_json(data), probes=probes).networks
    start = looked = time.monotonic()

    def meanwhile() -> None:
        nonlocal looked
        if time.monotonic() > looked + LOOK_SECONDS:
            job.report(state="running")  # stops the work if the set has been deleted
            if (looked := time.monotonic()) > start + MAX_JOB_SECONDS:
                raise Refusal(f"this batch takes over {MAX_JOB_SECONDS} s; split it")

    phenotypes = Plan.of(networks, probes_of(job.store, probes)).run(meanwhile)
    result = {"networks": len(phenotypes), "values": phenotypes.shape[1]}
    job.set(phenotype_data.update().where(is_mine).values(data=pack(phenotypes)), state="done", result=result)
