"""Whether an evaluation gave a usable sample, and if not, why."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from illumap.contracts.base import MAX_MAGNITUDE
from illumap.contracts.definitions import Definition
from illumap.errors import Refusal


class Outcome(NamedTuple):
    values: dict[str, float | None]
    reason: str | None = None


class Judge:
    def __init__(self, definition: Definition) -> None:
        self._needed = definition.needed
        self._parameters = {p.name: i for i, p in enumerate(definition.parameters) if p.name in self._needed}

    def __call__(
        self,
        design: Sequence[float],
        values: Mapping[str, float | None] | None,
        reason: str | None = None,
        *,
        field: str | None = None,
    ) -> Outcome:
        if reason is not None or values is None:
            return Outcome({}, reason or "no values were given")
        told = {**values, **{name: design[i] for name, i in self._parameters.items()}}
        kept = {name: v if v is not None and abs(v) <= MAX_MAGNITUDE else None for name, v in told.items()}
        for name in self._needed:
            if name not in told:  # more likely a slip than a fact about the design
                raise Refusal(f"{name!r} is missing; give it, or null if it could not be measured", field=field)
        unusable = [
            f"{name} is {'null' if told[name] is None else told[name]}" for name in self._needed if kept[name] is None
        ]
        return Outcome(kept, ", ".join(unusable) or None)
