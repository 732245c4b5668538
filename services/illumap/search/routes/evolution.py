"""An evolution's outcome."""

from apiflask import APIBlueprint

blueprint = APIBlueprint("evolution", __name__)
