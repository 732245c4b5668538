"""The web page."""

from apiflask import APIBlueprint

blueprint = APIBlueprint("page", __name__)
