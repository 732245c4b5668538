"""The ring maze."""

from apiflask import APIBlueprint

blueprint = APIBlueprint("maze", __name__)
