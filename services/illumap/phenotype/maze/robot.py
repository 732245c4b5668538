"""The robot among the walls: what it senses, how it moves and when it collides.

Arrays have a column for each robot, and positions are relative to the centre.
"""

import math

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.maze import GAPS, RANGE, ROBOT_RADIUS, THICKNESS, WHEEL_BASE, WHEEL_STEP
from illumap.phenotype.maze.controller import clip
from illumap.simd.compiler import inline

X, Y, COS, SIN, LENGTH = range(5)


def direction(degrees: float) -> tuple[float, float]:
    """Rounded, since C libraries may differ in the last digit."""
    return round(math.cos(math.radians(degrees)), 14), round(math.sin(math.radians(degrees)), 14)


RINGS = np.array([(radius - THICKNESS / 2, radius + THICKNESS / 2) for radius in GAPS])
EDGES = np.array([[(*direction(start), *direction(end)) for start, end in gaps] for gaps in GAPS.values()])
BEAMS = np.array([direction(45), direction(-45), direction(0)])


@inline
def sense(robots: Floats, inputs: Floats, lanes: int) -> None:
    x, y, cos, sin = robots[X], robots[Y], robots[COS], robots[SIN]
    for beam in range(3):
        along, across, reading = BEAMS[beam, 0], BEAMS[beam, 1], inputs[beam]
        for ring in range(3):
            for k in range(lanes):
                dx, dy = along * cos[k] - across * sin[k], along * sin[k] + across * cos[k]
                seen = 1 - _distance(ring, x[k], y[k], dx, dy) * (2 / RANGE)
                reading[k] = max(seen, reading[k] if ring else -1.0)
    first, second, third, fourth = inputs[3], inputs[4], inputs[5], inputs[6]
    for k in range(lanes):
        home = 1.0 if (x[k] == 0) & (y[k] == 0) else -x[k]  # from the start itself, it lies along +x
        ahead, aside = home * cos[k] - y[k] * sin[k], -y[k] * cos[k] - home * sin[k]
        first[k] = 1.0 if (ahead > 0) & (aside >= 0) else -1.0
        second[k] = 1.0 if (ahead <= 0) & (aside > 0) else -1.0
        third[k] = 1.0 if (ahead < 0) & (aside <= 0) else -1.0
        fourth[k] = 1.0 if (ahead >= 0) & (aside < 0) else -1.0


@inline
def _distance(ring: int, x: float, y: float, dx: float, dy: float) -> float:
    """Along a beam to a ring, which it may meet from outside, from inside, or at the edge of a gap."""
    inner, outer = RINGS[ring, 0], RINGS[ring, 1]
    closest, miss = -(x * dx + y * dy), x * dy - y * dx
    nearest = np.inf
    for radius, side in ((outer, -1.0), (inner, 1.0)):
        t = closest + side * np.sqrt(radius * radius - miss * miss)  # NaN if it passes by
        nearest = t if (t >= 0) & (t < nearest) & ~_in_a_gap(ring, x + t * dx, y + t * dy) else nearest
    # A beam circles the centre one way only, so it leaves a gap by just one edge. An `if` would be twice as slow.
    start, end = 1.0 * (miss <= 0), 1.0 * (miss > 0)
    for gap in range(3):
        edges = EDGES[ring, gap]
        ex, ey = start * edges[0] + end * edges[2], start * edges[1] + end * edges[3]
        radius = miss / (ex * dy - ey * dx)
        t = closest + radius * (ex * dx + ey * dy)
        nearest = t if (t >= 0) & (t < nearest) & (radius >= inner) & (radius <= outer) else nearest
    return nearest


@inline
def _in_a_gap(ring: int, x: float, y: float) -> bool:
    within = False
    for gap in range(3):
        edges = EDGES[ring, gap]
        within |= (edges[0] * y > edges[1] * x) & (edges[2] * y < edges[3] * x)
    return within


@inline
def collides(x: float, y: float) -> bool:
    for ring in range(3):
        inner, outer = RINGS[ring, 0], RINGS[ring, 1]
        if (inner - ROBOT_RADIUS) ** 2 < x * x + y * y < (outer + ROBOT_RADIUS) ** 2:
            if not _in_a_gap(ring, x, y):
                return True
            for edge in range(6):
                ex, ey = EDGES[ring, edge // 2, edge % 2 * 2], EDGES[ring, edge // 2, edge % 2 * 2 + 1]
                radius = min(max(x * ex + y * ey, inner), outer)
                if (x - radius * ex) ** 2 + (y - radius * ey) ** 2 < ROBOT_RADIUS**2:
                    return True
    return False


@inline
def move(robots: Floats, lefts: Floats, rights: Floats, moved: Floats, lanes: int) -> None:
    """Along an arc, whose chord has the heading at its middle."""
    for k in range(lanes):
        left, right = WHEEL_STEP * clip(lefts[k], 1.0), WHEEL_STEP * clip(rights[k], 1.0)
        arc, half = (left + right) / 2, (right - left) / (2 * WHEEL_BASE)
        sinc = cos = 1.0
        for n in range(12, 0, -2):  # Taylor's series, which are exact for such small angles
            sinc = 1 - sinc * (half * half * (1 / (n * (n + 1))))
            cos = 1 - cos * (half * half * (1 / (n * (n - 1))))
        sin = sinc * half
        dx, dy = cos * robots[COS, k] - sin * robots[SIN, k], cos * robots[SIN, k] + sin * robots[COS, k]
        moved[X, k], moved[Y, k] = robots[X, k] + arc * sinc * dx, robots[Y, k] + arc * sinc * dy
        moved[COS, k], moved[SIN, k] = cos * dx - sin * dy, cos * dy + sin * dx
        moved[LENGTH, k] = robots[LENGTH, k] + abs(arc)
