"""The maze in NumPy, vectorised over the population: the simulator's peer, and its reference in tests.

It shares no code with the simulator, and has the same savings: a robot that has met a wall leaves the population, a
beam is tested against only the faces and edges that it can meet first, and only robots near a ring can collide.
"""

import numpy as np

RADII = np.array([52.0, 96.0, 139.0])
GAPS = np.radians(
    [[(9, 58), (122, 171), (247, 293)], [(77, 103), (200, 225), (315, 340)], [(23, 41), (139, 157), (262, 279)]]
)
BEAMS = np.radians([45, -45, 0])[:, None]
EDGE_X, EDGE_Y = np.cos(GAPS), np.sin(GAPS)
# Gaps end on whole degrees, so a table of those tells where a ring is solid.
_DEGREES = np.radians(np.arange(-180, 181) + 0.5)[:, None, None] % (2 * np.pi)
SOLID = ~((GAPS[..., 0] < _DEGREES) & (GAPS[..., 1] > _DEGREES)).any(axis=2).T
RING = np.arange(3)[:, None]
TOGETHER = 2048  # robots; more would fall out of the cache


def is_solid(ring, x, y):
    return SOLID.take((np.arctan2(y, x) * (180 / np.pi) + 180).astype(np.intp) + 361 * ring)


def sense(x, y, heading):
    """(7, robots), for positions relative to the centre."""
    dx, dy = np.cos(heading + BEAMS), np.sin(heading + BEAMS)
    closest, miss = (-(x * dx + y * dy)).ravel(), (x * dy - y * dx).ravel()
    dx, dy, bx, by = dx.ravel(), dy.ravel(), np.tile(x, 3), np.tile(y, 3)

    # The outer faces on the way in, and the inner ones on the way out: (2, rings, beams).
    side = np.array([-1.0, 1.0])[:, None, None]
    squares = (RADII[:, None] - 2 * side) ** 2 - miss**2
    t = closest + side * np.sqrt(np.abs(squares))
    hits = (squares >= 0) & (t >= 0) & is_solid(RING, bx + t * dx, by + t * dy)
    nearest = np.where(hits, t, 100).min(axis=(0, 1))

    # The edge of each gap that the beam turns towards: (gaps, beams).
    ex, ey = (np.where(miss > 0, edge[..., 1].reshape(9, 1), edge[..., 0].reshape(9, 1)) for edge in (EDGE_X, EDGE_Y))
    with np.errstate(all="ignore"):
        radius = miss / (ex * dy - ey * dx)
        t = closest + radius * (ex * dx + ey * dy)
    hits = (t >= 0) & (np.abs(radius - RADII.repeat(3)[:, None]) <= 2)
    nearest = np.minimum(nearest, np.where(hits, t, 100).min(axis=0)).clip(max=100)

    quadrant = np.floor((np.arctan2(0 - y, 0 - x) - heading) * (2 / np.pi)).astype(np.intp) & 3
    return np.vstack([1 - nearest.reshape(3, -1) / 50, np.where(quadrant == np.arange(4)[:, None], 1.0, -1.0)])


def collides(x, y):
    collided = np.zeros(len(x), bool)
    ring, near = np.nonzero(np.abs(np.sqrt(x * x + y * y) - RADII[:, None]) < 6)
    if len(near):
        x, y, ex, ey = x[near], y[near], EDGE_X.reshape(3, 6)[ring].T, EDGE_Y.reshape(3, 6)[ring].T
        along = (x * ex + y * ey).clip(RADII[ring] - 2, RADII[ring] + 2)
        collided[near] = is_solid(ring, x, y) | ((x - along * ex) ** 2 + (y - along * ey) ** 2 < 16).any(axis=0)
    return collided


def drive(weights):
    """Path length, final x, final y and steps (robots, 4), for weights (robots, 10 H + 2)."""
    return np.vstack([_drive(weights[start : start + TOGETHER]) for start in range(0, len(weights), TOGETHER)])


def _drive(weights):
    n, hidden = len(weights), weights.shape[1] // 10
    first = 5 * weights[:, : 8 * hidden].T.reshape(hidden, 8, n).copy()
    second = 5 * weights[:, 8 * hidden :].T.reshape(2, hidden + 1, n).copy()
    results, ids = np.empty((n, 4)), np.arange(n)
    x, y, heading, length = np.zeros(n), np.zeros(n), np.full(n, np.radians(30)), np.zeros(n)
    for step in range(3001):
        values = sense(x, y, heading)
        for layer in (first, second):
            values = np.tanh(np.einsum("oin,in->on", layer[:, :-1], values) + layer[:, -1])
        arc, turn = values[0] + values[1], (values[1] - values[0]) / 4
        chord, middle = arc * np.sinc(turn / (2 * np.pi)), heading + turn / 2
        to_x, to_y = x + chord * np.cos(middle), y + chord * np.sin(middle)
        stopped = collides(to_x, to_y) | (step == 3000)
        if stopped.any():
            results[ids[stopped]] = np.column_stack([length, x + 200, y + 200, np.full(len(x), step)])[stopped]
            if stopped.all():
                break
            state = (ids, first, second, to_x, to_y, heading, length, arc, turn)
            ids, first, second, to_x, to_y, heading, length, arc, turn = (a.compress(~stopped, -1) for a in state)
        x, y, heading, length = to_x, to_y, heading + turn, length + np.abs(arc)
    results[:, 1:3] = results[:, 1:3].clip(0, 400)
    return results
