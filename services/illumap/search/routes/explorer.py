"""A study for Design Explorer."""

from apiflask import APIBlueprint

blueprint = APIBlueprint("explorer", __name__)
