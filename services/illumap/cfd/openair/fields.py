"""What is kept of one direction's run besides its results."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from illumap.arrays import Floats

# The film keeps one byte a cell, with steps that widen as the vorticity grows: 0.04 near zero, and 4% from 1 on.
FILM_LEVELS = 25


class Fields(NamedTuple):
    """Speeds are over the free wind's, and times in widths of its way. Arrays end in (along the wind, across it)."""

    placement: Floats
    """As `Domain.placement`."""
    velocity: Floats
    """The time mean, along and across the wind."""
    speedup: Floats
    gust: Floats
    film: Floats
    """Vorticity x width / free wind, in frames `frame_time` apart, with `coarsening` cells a side to one."""
    coarsening: int
    frame_time: float
    series: dict[str, Floats]
    settling: int
    """How many of the series' samples came before the averaging."""

    @property
    def film_placement(self) -> Floats:
        middle = (self.coarsening - 1) / 2
        return np.array([(self.coarsening, 0, 0), (0, self.coarsening, 0), (middle, middle, 1)]) @ self.placement

    @classmethod
    def read(cls, data: bytes, direction: int) -> Self:
        prefix, stored = f"{direction}/", np.load(io.BytesIO(data))
        arrays = {name.removeprefix(prefix): stored[name] for name in stored if name.startswith(prefix)}
        series = {name.removeprefix("series/"): arrays.pop(name) for name in list(arrays) if name.startswith("series/")}
        arrays = {name: array.astype(float) if array.ndim else array.item() for name, array in arrays.items()}
        arrays["film"] = np.sinh(arrays["film"] / FILM_LEVELS)
        return cls(**arrays, series=series)


def pack_fields(directions: Sequence[Fields]) -> bytes:
    arrays: dict[str, Any] = {}
    for index, fields in enumerate(directions):
        own = fields._replace(velocity=fields.velocity.astype(np.float32))._asdict()
        own["film"] = np.clip(np.rint(np.arcsinh(fields.film) * FILM_LEVELS), -127, 127).astype(np.int8)
        own |= {f"series/{name}": values for name, values in own.pop("series").items()}
        arrays |= {f"{index}/{name}": array for name, array in own.items()}
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()
