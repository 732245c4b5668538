"""The `open` preset, as a `Preset`."""

from collections.abc import Callable
from importlib import import_module

import sqlalchemy as sa

from illumap.cfd.openair.fields import Fields
from illumap.cfd.openair.planning import prepare
from illumap.cfd.openair.scene import Scene
from illumap.cfd.openair.view import View
from illumap.cfd.presets import Case, Solved, Solver
from illumap.cfd.pruning import fields_of
from illumap.contracts.simulations import OpenResult, Series, Viewing
from illumap.errors import Refusal
from illumap.store.database import Row
from illumap.store.records import find
from illumap.store.tables import simulations

__all__ = ["file", "files", "prepare", "series", "solve"]

# The module and function that make each file. Their libraries are slow to import.
MAKERS = {
    "flow.png": ("pictures", "speedup"),
    "vorticity.png": ("pictures", "vorticity"),
    "flow.gif": ("pictures", "animation"),
    "difference.png": ("pictures", "difference"),
    "modes.png": ("modes", "picture"),
    "fields.npz": ("downloads", "npz"),
    "fields.vts": ("downloads", "vtk"),
}


def solve(case: Case, solver: Solver, store: sa.Engine, on_progress: Callable[[int], None]) -> Solved:
    from illumap.cfd.openair import solving

    return solving.solve(case, solver, store, on_progress)


def files(row: Row) -> list[str]:
    return [name for name in MAKERS if name != "difference.png" or row.result["baseline"] not in (None, row.id)]


def file(row: Row, name: str, viewing: Viewing, store: sa.Engine) -> bytes:
    view, (module, function) = _view(row.id, viewing.direction, store)._replace(close=viewing.close), MAKERS[name]
    make = getattr(import_module(f"illumap.cfd.openair.{module}"), function)
    if name == "difference.png":
        return make(view, _view(row.result["baseline"], view.wind.direction, store))
    return make(view)


def series(row: Row, direction: float | None, store: sa.Engine) -> Series:
    fields = _view(row.id, direction, store).fields
    return Series.model_validate({name: values.tolist() for name, values in fields.series.items()})


def _view(id: str, direction: float | None, store: sa.Engine) -> View:
    row = find(store, simulations, id, whole=True)
    result = OpenResult(**row.result)
    directions = [wind.direction for wind in result.directions]
    if (chosen := result.worst_direction if direction is None else direction % 360) not in directions:
        raise Refusal(
            f"{chosen:g} was not simulated; choose from {', '.join(map(repr, directions))}", field="direction"
        )
    index = directions.index(chosen)
    fields = Fields.read(fields_of(store, id), index)
    return View(Scene.from_bytes(row.shape), result, result.directions[index], fields)
