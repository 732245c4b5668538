"""A request's phenotypes: sampled while it waits, or read from the store."""

import time
from collections.abc import Sequence

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.networks import Network
from illumap.contracts.phenotypes import MAX_SECONDS, MAX_WORK, Batch, Comparing, Sampling
from illumap.errors import Refusal
from illumap.phenotype.networks.probes import Probes
from illumap.phenotype.sampling.records import phenotypes_of, probes_of
from illumap.store.tables import phenotype_sets
from illumap.web.app import context
from illumap.web.replies import done

AS_A_JOB = "post it to /v1/phenotype-sets, which runs it as a job"


def sample_now(networks: Sequence[Network], probes: Probes) -> Floats:
    from illumap.phenotype.networks.running import Plan  # SciPy is slow to import

    plan, deadline = Plan.of(networks, probes), time.monotonic() + MAX_SECONDS
    if plan.work > MAX_WORK:
        raise Refusal(f"this batch has over {MAX_WORK:,} weights x probes; {AS_A_JOB}", status=413)

    def meanwhile() -> None:
        if time.monotonic() > deadline:
            raise Refusal(f"this batch takes over {MAX_SECONDS} s; {AS_A_JOB}", status=413)

    return plan.run(meanwhile)


def inputs_of(body: Sampling) -> Probes:
    return probes_of(context().store, body.probes or "") if body.inputs is None else Probes(body.inputs)


def compared(body: Comparing, other: Batch | None = None) -> list[Floats]:
    """The phenotypes of the request's own batch and of the other, all on the same probes."""
    store, batches = context().store, [body] if other is None else [body, other]
    sets = {id: done(phenotype_sets, id) for batch in batches if (id := batch.phenotype_set)}
    ids = dict.fromkeys([body.probes, *(row.probes for row in sets.values())])
    probes = [probes_of(store, id) for id in ids if id] + ([] if body.inputs is None else [Probes(body.inputs)])
    if not all(np.array_equal(probes[0].rows, each.rows) for each in probes[1:]):
        raise Refusal("these phenotypes are on different probes, so they don't compare", field="probes")
    if not probes and any(batch.networks for batch in batches):
        raise Refusal("give the probes that the networks are run on, or their inputs", field="probes")

    def phenotypes(batch: Batch) -> Floats:
        if batch.phenotypes is not None:
            return batch.phenotypes
        if batch.phenotype_set:
            return phenotypes_of(store, sets[batch.phenotype_set])
        try:
            return sample_now(batch.networks or [], probes[0])
        except Refusal as refusal:
            field = f"to.{refusal.field}" if refusal.field and batch is other else refusal.field
            raise Refusal(refusal.detail, field=field, status=refusal.status) from None

    return list(map(phenotypes, batches))
