"""The area of outlines that may cross themselves.

It is that of shapely's `make_valid`, fast enough for a strategy to ask for it in its inner loop.
"""

import numpy as np

from illumap.arrays import Floats
from illumap.simd.compiler import compiled


@compiled()
def enclosed_areas(outlines: Floats) -> Floats:
    """(n,) by the even-odd rule, for closed outlines (n, points, 2)."""
    areas = np.empty(len(outlines))
    for i in range(len(outlines)):
        areas[i] = _area(*_corners(outlines[i]))
    return areas


@compiled()
def _corners(ring: Floats) -> tuple[Floats, Floats]:
    """The ring without the points on its straight stretches, which are most of them."""
    x, y, count = np.empty(len(ring)), np.empty(len(ring)), 1
    x[0], y[0] = ring[0, 0], ring[0, 1]
    for i in range(1, len(ring)):
        after = min(i + 1, len(ring) - 1)
        turn = (ring[i, 0] - x[count - 1]) * (ring[after, 1] - ring[i, 1])
        turn -= (ring[i, 1] - y[count - 1]) * (ring[after, 0] - ring[i, 0])
        if abs(turn) > 1e-14 or after == i:
            x[count], y[count] = ring[i, 0], ring[i, 1]
            count += 1
    return x[:count], y[:count]


@compiled()
def _area(x: Floats, y: Floats) -> float:
    """Cuts the ring into vertical slabs in which no edges cross, so that each holds only trapezoids."""
    edges = len(x) - 1
    cuts = [x[i] for i in range(edges)]
    for i in range(edges):
        for j in range(i):
            ax, ay, bx, by = x[i + 1] - x[i], y[i + 1] - y[i], x[j + 1] - x[j], y[j + 1] - y[j]
            cross = ax * by - ay * bx
            if cross != 0:
                s = ((x[j] - x[i]) * by - (y[j] - y[i]) * bx) / cross
                t = ((x[j] - x[i]) * ay - (y[j] - y[i]) * ax) / cross
                if 0 < s < 1 and 0 < t < 1:
                    cuts.append(x[i] + s * ax)
    cuts.sort()
    area, heights = 0.0, np.empty(edges)
    for k in range(len(cuts) - 1):
        middle, count = (cuts[k] + cuts[k + 1]) / 2, 0
        for i in range(edges):
            if (x[i] <= middle) != (x[i + 1] <= middle):
                height = y[i] + (middle - x[i]) / (x[i + 1] - x[i]) * (y[i + 1] - y[i])
                at = count
                while at and heights[at - 1] > height:  # insertion sort: there are two to six of them
                    heights[at] = heights[at - 1]
                    at -= 1
                heights[at] = height
                count += 1
        for i in range(0, count, 2):
            area += (heights[i + 1] - heights[i]) * (cuts[k + 1] - cuts[k])
    return area
