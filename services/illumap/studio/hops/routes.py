"""Grasshopper's Hops components."""

from apiflask import APIBlueprint

blueprint = APIBlueprint("hops", __name__)
