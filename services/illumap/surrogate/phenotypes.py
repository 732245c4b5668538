"""A request's rows, which the phenotype service gives where the request has networks."""

from typing import Any

from illumap.contracts.models import Fit, Inputs
from illumap.errors import Refusal
from illumap.web.app import context


def inputs_of(body: Inputs, probes: str | None, *, like: Fit | None = None) -> tuple[Any, str | None]:
    """The rows, and the id of their probes if they are phenotypes. They must be `like` a model's."""
    service = context().phenotype
    if body.x is not None:
        return body.x, probes
    if like and probes is None:
        raise Refusal("this model was not fitted on phenotypes, so it takes x; or fit one with networks and probes")
    if body.phenotype_set is None:
        x = service.sample({"networks": body.networks, "probes": probes})
    else:
        sampled_on = service.phenotype_set(body.phenotype_set).probes
        if sampled_on != (probes := probes or sampled_on):
            raise Refusal(f"this set is on the probes {sampled_on}, and the model on {probes}", field="phenotype_set")
        x = service.set_phenotypes(body.phenotype_set)
    if like and x.shape[1] != like.columns:
        raise Refusal(
            f"these phenotypes have {x.shape[1]} values and the model's {like.columns}; "
            "give networks with as many outputs as it was fitted on"
        )
    return x, probes
