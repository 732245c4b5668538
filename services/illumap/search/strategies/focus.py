"""More like these: while a study has a focus, its search stays near those designs."""

import numpy as np

from illumap.arrays import Floats
from illumap.gp.kernels import squared_distances
from illumap.search.history import History

RADIUS = 0.1  # root mean square over the parameters, as a share of their ranges


def confine(points: Floats, history: History) -> Floats:
    """Pulls each point to within the radius of the nearest design in focus."""
    if not len(history.focus):
        return points
    centres = history.space.points(history.designs[history.focus])
    nearest = centres[squared_distances(points, centres).argmin(axis=1)]
    distances = np.sqrt(np.mean((points - nearest) ** 2, axis=1, keepdims=True))
    return nearest + (points - nearest) * RADIUS / np.maximum(distances, RADIUS)
