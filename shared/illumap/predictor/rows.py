"""A model's rows in the user's units, and as its numerics take them."""

from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.definitions import Parameter
from illumap.contracts.models import Layout
from illumap.space import Space


class Rows(NamedTuple):
    x: Floats
    """(n, inputs), with a category as the index of its choice."""
    y: Floats
    """(n, targets)"""
    y_std: Floats | None = None

    def modelled(self, target: int, *, log: bool) -> tuple[Floats, Floats | None]:
        """One target as it is modelled, and its noise's variance if that is known."""
        y, std = np.ascontiguousarray(self.y[:, target]), None if self.y_std is None else self.y_std[:, target]
        if log:
            y, std = np.log(y), None if std is None else np.minimum(std / y, 1e100)
        return y, None if std is None else std**2

    def followed_by(self, more: "Rows") -> "Rows":
        return Rows(*(None if a is None else np.vstack([a, b]) for a, b in zip(self, more, strict=True)))  # type: ignore[arg-type, list-item]


def encode(layout: Layout, x: Floats) -> Floats:
    """The numbers, and then a column for each choice of each category."""
    if layout.parameters is not None:
        space = Space([Parameter(**parameter) for parameter in layout.parameters])
        return space.inputs(space.points(x))
    if not layout.categories:
        return x
    owners = owners_of(layout)
    choices = [choice for name in layout.inputs for choice in range(len(layout.categories.get(name, ())))]
    encoded = x[:, owners]
    encoded[:, -len(choices) :] = encoded[:, -len(choices) :] == choices
    return np.ascontiguousarray(encoded)


def owners_of(layout: Layout) -> list[int]:
    """For each encoded column, the input that it comes from."""
    if not layout.categories:
        return list(range(len(layout.inputs)))
    numbers = [i for i, name in enumerate(layout.inputs) if name not in layout.categories]
    return numbers + [i for i, name in enumerate(layout.inputs) for _ in layout.categories.get(name, ())]
