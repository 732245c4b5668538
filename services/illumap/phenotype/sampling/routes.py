"""Networks' outputs on fixed inputs."""

from apiflask import APIBlueprint

blueprint = APIBlueprint("sampling", __name__)
