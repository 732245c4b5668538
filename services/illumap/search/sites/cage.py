"""Bending a shape with the eight-point polygon.

The regular octagon's eight wedges are mapped, each linearly, on the polygon's. While its corners keep their order that
map is one to one, so no outline crosses itself, and courtyards and separate parts stay what they are.
"""

import numpy as np
import shapely

from illumap.arrays import Floats
from illumap.outlines import VERTICES

WEDGE = 2 * np.pi / VERTICES
ANGLES = np.arange(VERTICES) * WEDGE
SWING = 0.35  # of an angle offset; below half a wedge, so that the corners keep their order
ON_A_RAY = 1e-6


def corners(radii: Floats, offsets: Floats) -> Floats:
    """(8, 2)"""
    return radii[:, None] * np.column_stack([np.cos(ANGLES + offsets), np.sin(ANGLES + offsets)])


OCTAGON = corners(np.ones(VERTICES), np.zeros(VERTICES))


class Cage:
    def __init__(self, shape: shapely.MultiPolygon, centre: Floats, axes: Floats) -> None:
        """The rows of `axes` are the vectors that the cage takes for x and y."""
        self._axes = axes
        unit = shapely.transform(shape, lambda points: (points - centre) @ np.linalg.inv(axes))
        self._parts = np.array(
            [shapely.Polygon(_split(part.exterior), [_split(hole) for hole in part.interiors]) for part in unit.geoms]
        )
        x, y = shapely.get_coordinates(self._parts).T
        angles, radii = np.arctan2(y, x), np.hypot(x, y)
        wedges, rows = np.floor(angles / WEDGE).astype(int), np.arange(len(x))
        within = angles - wedges * WEDGE
        self._weights = np.zeros((len(x), VERTICES))
        self._weights[rows, wedges % VERTICES] = radii * np.sin(WEDGE - within) / np.sin(WEDGE)
        self._weights[rows, (wedges + 1) % VERTICES] = radii * np.sin(within) / np.sin(WEDGE)

    @classmethod
    def around(cls, shape: shapely.MultiPolygon) -> tuple["Cage", Floats]:
        """With its centre. It follows the shape's own rectangle, whose corners then lie on the diagonals."""
        box = shapely.get_coordinates(shapely.oriented_envelope(shape))[:4]
        axes = (box[[1, 3]] - box[0]) / 2
        centre = box.mean(axis=0)
        return cls(shape, centre, axes if np.linalg.det(axes) > 0 else axes[::-1]), centre

    def bent(self, corners: Floats, turn: float = 0) -> np.ndarray:
        """The shape's parts around the origin, turned anticlockwise by so many radians."""
        rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        return shapely.set_coordinates(self._parts.copy(), self._weights @ corners @ self._axes @ rotation)


def _split(ring: shapely.LinearRing) -> Floats:
    """With a point wherever it passes from one wedge into the next."""
    points = shapely.get_coordinates(ring)
    sides = points @ OCTAGON[2:6].T  # the distance from each of the four lines through the centre
    before, after = sides[:-1], sides[1:]
    edges, lines = np.nonzero((before * after < 0) & (np.minimum(abs(before), abs(after)) > ON_A_RAY))
    crossings = edges + before[edges, lines] / (before - after)[edges, lines]
    along = np.sort(np.append(np.arange(len(points)), crossings))
    split = np.column_stack([np.interp(along, np.arange(len(points)), column) for column in points.T])
    # An edge through the centre crosses all four lines at one point.
    return split[np.append(True, np.linalg.norm(np.diff(split, axis=0), axis=1) > ON_A_RAY)]
