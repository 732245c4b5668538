"""How Hops describes a component, and sends and takes its values."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from illumap.contracts.footprints import METRES, unit_named
from illumap.errors import Refusal

Type = Literal["Number", "Integer", "Boolean", "Text", "Curve"]
Tree = dict[str, list[Any]]
"""Branches by their paths, such as `{0;1}`."""

TOLERANCE = 0.001  # Rhino's default, in the model's units
COUNTS = {"item": (1, 1), "list": (1, 2**31 - 1), "tree": (-1, -1)}
CLASSES = {
    "Number": "System.Double",
    "Integer": "System.Int32",
    "Boolean": "System.Boolean",
    "Text": "System.String",
    "Curve": "Rhino.Geometry.PolylineCurve",
}
READERS: dict[Type, TypeAdapter[Any]] = {
    "Number": TypeAdapter(float | None),  # NaN comes as the text "NaN"
    "Integer": TypeAdapter(int),
    "Boolean": TypeAdapter(bool),
    "Text": TypeAdapter(str),
    "Curve": TypeAdapter(dict[str, int | str]),
}


class Item(BaseModel):
    data: str


class Value(BaseModel):
    ParamName: str
    InnerTree: dict[str, list[Item]] = {}


class Solve(BaseModel):
    pointer: str
    modelunits: str | None = None
    absolutetolerance: float | None = Field(None, ge=0, le=1e9)
    values: list[Value] = []


@dataclass(frozen=True)
class Port:
    """An input or an output. Grasshopper solves nothing while an input has neither a wire nor a default."""

    name: str
    type: Type
    description: str
    access: Literal["item", "list", "tree"] = "item"
    default: float | str | None = None

    def describe(self) -> dict[str, Any]:
        least, most = COUNTS[self.access]
        named = {"Name": self.name, "Nickname": self.name, "ParamType": self.type, "Description": self.description}
        return named | {"AtLeast": least, "AtMost": most} | ({} if self.default is None else {"Default": self.default})

    def read(self, branches: Mapping[str, Sequence[Item]]) -> Any:
        tree: Tree = {}
        for key, items in branches.items():
            if items:
                tree.setdefault(self._path(key), []).extend(map(self._parse, items))
        if not tree and self.default is None:
            raise Refusal("nothing is connected to this input, or it is empty", field=self.name)
        tree = tree or {"{0}": [self.default]}
        if self.access == "tree":
            return tree
        items = flat(tree)
        if self.access == "item" and len(items) > 1:
            raise Refusal(f"give one item, not {len(items)}", field=self.name)
        return items if self.access == "list" else items[0]

    def write(self, value: Any) -> dict[str, Any]:
        """`value` is shaped as the access says. None leaves the output empty."""
        tree = {} if value is None else value
        if value is not None and self.access != "tree":
            tree = {"{0}": value if self.access == "list" else [value]}
        kind, text = CLASSES[self.type], _WRITERS.get(self.type, _json)
        branches = {path: [{"type": kind, "data": text(item)} for item in items] for path, items in tree.items()}
        return {"ParamName": self.name, "InnerTree": branches}

    def _path(self, key: str) -> str:
        if not re.fullmatch(r"\d{1,9}(;\d{1,9})*", path := key.strip("{}"), re.ASCII):
            raise Refusal(f"{key[:80]!r} is not the path of a branch", field=self.name)
        return f"{{{path}}}"

    def _parse(self, item: Item) -> Any:
        try:
            return READERS[self.type].validate_json(item.data)
        except ValidationError:
            raise Refusal(f"{item.data[:80]} is no {self.type.lower()}", field=self.name) from None


@dataclass
class Call:
    """One solve: its inputs by name, and what a component has to say beside its outputs."""

    request: Solve
    inputs: dict[str, Any] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    lasting: bool = True
    """Whether the same request would get the same reply again."""
    started: float = field(default_factory=time.monotonic)

    def __getitem__(self, name: str) -> Any:
        return self.inputs[name]

    def left(self, seconds: float) -> float:
        """Of so many since the request came."""
        return self.started + seconds - time.monotonic()

    @property
    def units(self) -> str:
        """A key of `METRES`."""
        if (units := unit_named(name := self.request.modelunits or "mm")) is None:
            raise Refusal(
                f"the model's units are {name[:80]}; set them to millimetres, metres, inches or feet in Rhino"
            )
        return units

    @property
    def metres(self) -> float:
        """In one of the model's units."""
        return METRES[self.units]

    @property
    def tolerance(self) -> float:
        """In metres."""
        return (self.request.absolutetolerance or TOLERANCE) * self.metres


@dataclass(frozen=True)
class Component:
    solve: Callable[[Call], dict[str, Any]]
    description: str
    inputs: Sequence[Port]
    outputs: Sequence[Port]

    def describe(self) -> dict[str, Any]:
        inputs, outputs = ([port.describe() for port in ports] for ports in (self.inputs, self.outputs))
        return {"Description": self.description, "Inputs": inputs, "Outputs": outputs}

    def run(self, call: Call) -> dict[str, Any]:
        given = {value.ParamName: value.InnerTree for value in call.request.values}
        call.inputs = {port.name: port.read(given.get(port.name, {})) for port in self.inputs}
        return self.solve(call)


REFRESH = Port("Refresh", "Integer", "Change it, or recompute, to look again.", default=0)


def flat(tree: Tree) -> list[Any]:
    return [item for items in tree.values() for item in items]


def branched(rows: Sequence[Sequence[Any]]) -> Tree:
    return {f"{{{i}}}": list(row) for i, row in enumerate(rows)}


def plain(text: str) -> str:
    """Hops strips the quotes off a text without reading its escapes, so it must need none."""
    return re.sub(r"[\x00-\x1f]", " ", text).replace('"', "'").replace("\\", "/")


def _json(item: Any) -> str:
    return to_json(item).decode()


_WRITERS: dict[Type, Callable[[Any], str]] = {
    "Number": lambda number: "NaN" if number is None else repr(float(number)),  # Hops can't take a null
    "Text": lambda text: _json(plain(text)),
}
