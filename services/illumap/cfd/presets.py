"""What the routes and the worker need of a preset. Each is a module with these functions."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple, Protocol

import sqlalchemy as sa

from illumap.cfd.solver import VERSION
from illumap.contracts.simulations import OpenResult, Series, SimulationRequest, ThesisResult, Viewing
from illumap.store.database import Row
from illumap.store.records import digest

MODULES = {"open": "illumap.cfd.openair.preset", "thesis": "illumap.cfd.thesis.preset"}


class Case(NamedTuple):
    """All that a simulation depends on, as it is stored."""

    settings: dict[str, Any]
    shape: bytes

    @property
    def id(self) -> str:
        return digest(VERSION, dict(sorted(self.settings.items())), self.shape)


class Solver(NamedTuple):
    """A worker's means of solving."""

    name: str
    engine: Any
    """With `simulate` and, unless it is Lettuce, `OpenLattice`."""
    cores: Callable[[], int] | None
    """How many it may use just now, if it runs on the CPU."""


class Solved(NamedTuple):
    result: OpenResult | ThesisResult
    steps: int
    arrays: bytes


class Preset(Protocol):
    def prepare(self, request: SimulationRequest, store: sa.Engine) -> Case:
        """Or a `Refusal`. Its settings have `most_steps`."""

    def solve(self, case: Case, solver: Solver, store: sa.Engine, on_progress: Callable[[int], None]) -> Solved:
        """Or `Diverged`."""

    def files(self, row: Row) -> list[str]:
        """The names of a finished simulation's pictures and fields."""

    def file(self, row: Row, name: str, viewing: Viewing, store: sa.Engine) -> bytes: ...

    def series(self, row: Row, direction: float | None, store: sa.Engine) -> Series: ...


def preset(name: str) -> Preset:
    return import_module(MODULES[name])
