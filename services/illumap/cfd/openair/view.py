"""One direction of a finished simulation, as pictures and downloads need it."""

from typing import NamedTuple

from illumap.cfd.openair.fields import Fields
from illumap.cfd.openair.scene import Scene
from illumap.contracts.simulations import Direction, OpenResult


class View(NamedTuple):
    scene: Scene
    result: OpenResult
    wind: Direction
    fields: Fields
    close: bool = False
