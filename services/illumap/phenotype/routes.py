"""The phenotype service's routes."""

from apiflask import APIBlueprint

from illumap.phenotype.maze import routes as maze
from illumap.phenotype.sampling import probe_routes as probes
from illumap.phenotype.sampling import routes as sampling
from illumap.phenotype.training import routes as training

blueprint = APIBlueprint("phenotype", __name__, tag="Networks")
for part in (probes, sampling, maze, training):
    blueprint.register_blueprint(part.blueprint)
