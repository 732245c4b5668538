"""The designs that a user has marked."""

from apiflask import APIBlueprint

blueprint = APIBlueprint("stars", __name__)
