"""/v1/phenotypes. SciPy is slow to import, so routes import what needs it when they run."""

import numpy as np
from apiflask import APIBlueprint

from illumap.contracts.phenotypes import Phenotypes, Sampling

blueprint = APIBlueprint("sampling", __name__)


@blueprint.post("/phenotypes")
@blueprint.input(Sampling, arg_name="body")
@blueprint.output(Phenotypes)
def create(body: Sampling) -> Phenotypes:
    """Run networks on probes"""
    from illumap.phenotype.networks.running import sample

    return Phenotypes(phenotypes=sample(body.networks, np.array(body.inputs)).tolist())
