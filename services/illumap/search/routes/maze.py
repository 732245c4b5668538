"""A maze study's paths."""

from apiflask import APIBlueprint

blueprint = APIBlueprint("maze", __name__)
