"""Between a file's coordinates and true metres."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import shapely

from illumap.arrays import Floats
from illumap.contracts.footprints import Frame

if TYPE_CHECKING:
    from pyproj import Transformer

DEGREES = "OGC:CRS84"


def to_metres(geometry: shapely.Geometry, frame: Frame) -> shapely.Geometry:
    if frame.crs:
        return project(geometry, frame.crs, local(frame))
    return shapely.transform(geometry, lambda points: points * _factors(frame))


def from_metres(geometry: shapely.Geometry, frame: Frame) -> shapely.Geometry:
    if frame.crs:
        return project(geometry, local(frame), frame.crs)
    return shapely.transform(geometry, lambda points: points / _factors(frame))


def local(frame: Frame) -> str:
    """A map's projection: true in scale and north at its centre."""
    assert frame.centre
    return f"+proj=tmerc +lon_0={frame.centre[0]!r} +lat_0={frame.centre[1]!r} +datum=WGS84 +units=m"


def project(geometry: shapely.Geometry, source: str, target: str) -> shapely.Geometry:
    """x is east in both, as in files. A point that can't be projected becomes infinite."""
    transformer = _transformer(source, target)
    return shapely.transform(geometry, lambda points: np.column_stack(transformer.transform(*points.T)))


@lru_cache(64)
def _transformer(source: str, target: str) -> "Transformer":
    from pyproj import Transformer  # slow to import

    return Transformer.from_crs(source, target, always_xy=True)


def _factors(frame: Frame) -> Floats:
    assert frame.metres_per_unit
    return np.array([1.0, -1.0 if frame.page else 1.0]) * frame.metres_per_unit
