"""Training networks on a table."""

from apiflask import APIBlueprint

blueprint = APIBlueprint("training", __name__)
