"""The inputs that networks are run on."""

from typing import NamedTuple

from illumap.arrays import Floats
from illumap.contracts.phenotypes import Header


class Probes(NamedTuple):
    rows: Floats
    """(probes, inputs)"""
    header: Header = Header()
