"""What every reader makes of a file: shapes in the file's own coordinates."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal

import numpy as np
import shapely

from illumap.arrays import Floats
from illumap.contracts.footprints import MAX_FILE_POINTS, MAX_FILE_SHAPES, MAX_NESTING
from illumap.errors import Refusal
from illumap.regions import areas_of, enclosed

MAX_MAGNITUDE = 1e15
SEGMENTS = 32  # to a quarter circle, which loses 0.04% of its area


@dataclass(frozen=True)
class Shape:
    kind: Literal["solid", "ring", "line"]
    """A solid has its holes. A ring may be a building or a courtyard. A line may be part of a ring."""
    geometry: shapely.Geometry
    name: str
    layer: str = ""
    aliases: tuple[str, ...] = ()
    block: str = ""
    hidden: str = ""
    """What it is, if it is read only when selected by name."""
    repair: str = ""

    @property
    def names(self) -> set[str]:
        return {name.strip().casefold() for name in (self.name, self.layer, *self.aliases)} - {""}


@dataclass
class Report:
    repairs: Counter[str] = field(default_factory=Counter)
    ignored: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    layers: Counter[str] = field(default_factory=Counter)
    """Of the outlines that were read, also those that repeat another layer's."""


@dataclass
class Drawing:
    shapes: list[Shape] = field(default_factory=list)
    report: Report = field(default_factory=Report)
    metres_per_unit: float | None = None
    crs: str | None = None
    page: tuple[float, float, float, float] | None = None
    pixels_per_unit: float = 1.0


def refusal(detail: str) -> Refusal:
    return Refusal(detail, field="file")


def text_of(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise refusal(f"this is not UTF-8 text (byte {error.start}); save it as UTF-8") from None


def check_size(*, shapes: int = 0, points: int = 0, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise refusal(f"blocks or groups hold themselves, or are nested over {MAX_NESTING} deep; explode them")
    if shapes > MAX_FILE_SHAPES or points > MAX_FILE_POINTS:
        raise refusal(
            f"this has over {MAX_FILE_SHAPES:,} shapes or {MAX_FILE_POINTS:,} points, with every copy of a block "
            "counted; export the footprints alone"
        )


def checked(points: Floats | Iterable[Sequence[float]], name: str) -> Floats:
    """x and y, (n, 2)."""
    array = np.array(points if isinstance(points, np.ndarray) else list(points), dtype=float)
    array = array[:, :2] if len(array) else array.reshape(0, 2)
    if not (np.abs(array) < MAX_MAGNITUDE).all():
        raise refusal(f"{name[:80]} has a coordinate that is not a number, or is beyond {MAX_MAGNITUDE:.0e}")
    return array


def traced(points: Floats, *, closed: bool = False) -> tuple[Literal["ring", "line"], shapely.Geometry]:
    """The kind and geometry of a curve's shape."""
    if len(points) > 2 and (closed or (points[0] == points[-1]).all()):
        return "ring", shapely.polygons(np.vstack([points, points[:1]]))
    return "line", shapely.linestrings(points) if len(points) > 1 else shapely.LineString()


def even_odd(rings: Iterable[Floats]) -> shapely.MultiPolygon:
    """What lies inside an odd number of the rings."""
    areas = [enclosed(ring) for ring in rings if len(ring) > 2]
    return areas_of(reduce(shapely.symmetric_difference, areas, shapely.MultiPolygon()))
