"""A D2Q9 lattice Boltzmann solver.

The engines, `cpu`, `cuda` and `lettuce`, are imported on demand: this module loads neither Numba nor torch.
"""

from .flow import Flow, thesis_flow
from .run import Diverged, Run

# Part of stored results' keys. Raise it whenever a flow's numbers change.
VERSION = 6

__all__ = ["VERSION", "Diverged", "Flow", "Run", "thesis_flow"]
