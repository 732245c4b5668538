"""How long a study on a site will take."""

import math

from illumap.client import Client
from illumap.context import Context
from illumap.contracts.definitions import Definition
from illumap.contracts.strategies import MODEL_FREE
from illumap.contracts.studies import StudyEstimate
from illumap.errors import Refusal
from illumap.jobs.heartbeat import serving
from illumap.regions import polygons_of
from illumap.search.defining import Workers
from illumap.search.sites.families import family_of

OVERHEAD_SECONDS = 0.1  # of a core, to hand out a simulation and to store it
CHOOSING_SECONDS = 0.1  # the same for a design that models choose
QUEUES = "simulations-cpu", "simulations-cuda"  # cfd's, on which each worker stands for a core, or a GPU


def live_workers(context: Context) -> Workers:
    """With at least one core."""
    cores, gpus = (len(serving(context.store, queue, timeout=context.settings.heartbeat_timeout)) for queue in QUEUES)
    return Workers(cores or 1, gpus)


def estimate(cfd: Client, definition: Definition, *, cores: int = 1, evaluations: int = 0) -> StudyEstimate:
    """Of what is left after so many evaluations. All designs share one grid, so any one stands for them."""
    if not (definition.designs and definition.simulation and definition.simulation.site):
        raise Refusal("only a study of the problem wind has an estimate", field="problem")
    middle = {p.name: ((p.low or 0) + (p.high or 0)) / 2 for p in definition.parameters}
    shape = {"polygons": polygons_of(family_of(definition).shape(middle))}
    try:
        each = cfd.estimate_simulation(shape, **definition.simulation.model_dump())
    except Refusal as refusal:
        field = f"simulation.{refusal.field}" if refusal.field and "shape" not in refusal.field else "simulation"
        raise Refusal(refusal.detail, field=field, status=refusal.status) from None

    left, baseline = max(definition.budget - evaluations, 0), definition.reference.baseline
    first = int(definition.simulation.site.baseline is not None and not (baseline and baseline.values))
    chosen = definition.strategy.name not in MODEL_FREE and definition.reference.origin is None
    seconds = each.seconds + OVERHEAD_SECONDS + CHOOSING_SECONDS * chosen
    out = left if definition.reference.origin else definition.strategy.batch + definition.strategy.overlap
    rounds = first + math.ceil(left / min(cores, out or 1))
    return StudyEstimate(simulations=left + first, each=each, cores=cores, seconds=rounds * seconds)
