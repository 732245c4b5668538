"""The simulator and fitted models, as UM-Bridge models."""

from apiflask import APIBlueprint

blueprint = APIBlueprint("umbridge", __name__)
