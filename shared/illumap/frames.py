"""Between a file's coordinates and true metres."""

import math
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
    scaled = shapely.transform(geometry, lambda points: points * _factors(frame))
    return project(scaled, frame.crs, local(frame)) if frame.crs else scaled


def from_metres(geometry: shapely.Geometry, frame: Frame) -> shapely.Geometry:
    projected = project(geometry, local(frame), frame.crs) if frame.crs else geometry
    return shapely.transform(projected, lambda points: points / _factors(frame))


def heading(bearing: float) -> Floats:
    """The unit vector so many degrees clockwise from +y."""
    return np.array([math.sin(math.radians(bearing)), math.cos(math.radians(bearing))])


@lru_cache(64)
def grid_unit(crs: str) -> float | None:
    """The metres in a unit of the crs, or None if it counts in angles."""
    from pyproj import CRS  # slow to import

    return None if CRS(crs).is_geographic else CRS(crs).axis_info[0].unit_conversion_factor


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
    """From the file's coordinates to metres, or on a map to the units of its crs."""
    unit = grid_unit(frame.crs) if frame.crs else 1.0
    factor = frame.metres_per_unit / unit if frame.metres_per_unit and unit else 1.0
    return np.array([factor, -factor if frame.page else factor])
