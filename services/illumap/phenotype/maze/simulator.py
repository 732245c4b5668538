"""Driving many robots through the maze together.

Each array has a column for each robot, so the loops over them become vector instructions. With tanh, ReLU or no
activation there is no library function and no fast-math, so an episode is the same in any batch and on any machine.
That matters since episodes are chaotic, and an elite's path is found by driving it again.

All kernels are in this file because Numba's cache watches no other. Positions are relative to the centre.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from illumap.arrays import Floats, Ints
from illumap.contracts.maze import (
    GAPS,
    HEADING,
    INPUTS,
    RANGE,
    ROBOT_RADIUS,
    SIZE,
    STEPS,
    THICKNESS,
    WHEEL_BASE,
    WHEEL_STEP,
)
from illumap.mlp import Layers

TOGETHER = 256  # robots, whose weights then stay in cache
LANES = 8  # in a vector; loops run on over stopped robots to fill the last one

X, Y, COS, SIN, LENGTH = range(5)
TANH, IDENTITY, RELU, LEAKY_RELU, ELU, ISRU, SIGMOID, SILU, GELU, SOFTPLUS, SOFTMAX = range(11)
CODES = {
    **dict.fromkeys(["identity", "linear"], IDENTITY),
    **{"tanh": TANH, "relu": RELU, "leaky_relu": LEAKY_RELU, "elu": ELU, "isru": ISRU, "sigmoid": SIGMOID},
    **{"silu": SILU, "gelu": GELU, "softplus": SOFTPLUS, "softmax": SOFTMAX},
}


def _direction(degrees: float) -> tuple[float, float]:
    """Rounded, since C libraries may differ in the last digit."""
    return round(math.cos(math.radians(degrees)), 14), round(math.sin(math.radians(degrees)), 14)


RINGS = np.array([(radius - THICKNESS / 2, radius + THICKNESS / 2) for radius in GAPS])
EDGES = np.array([[(*_direction(start), *_direction(end)) for start, end in gaps] for gaps in GAPS.values()])
BEAMS = np.array([_direction(45), _direction(-45), _direction(0)])

_kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
_inline = njit(error_model="numpy", _nrt=False, forceinline=True)


class Runs(NamedTuple):
    path_length: Floats
    """(n,); NaN where a controller's output was."""
    end: Floats
    """(n, 2), clipped to the world."""
    steps: Ints
    trace: Floats | None
    """(n, STEPS + 1, 9): x, y and the controller's inputs. A robot's rows after its `steps` are not set."""


def drive(layers: Sequence[Layers], *, traced: bool = False) -> Runs:
    """For n controllers of one shape."""
    count = len(layers[0].bias)
    neurons = [np.concatenate([layer.weights, layer.bias[..., None]], axis=2).reshape(count, -1) for layer in layers]
    weights = np.hstack(neurons)
    shape = np.array([(*layer.weights.shape[1:], CODES[layer.activation]) for layer in layers])
    results, trace = np.empty((count, 4)), np.empty((count * traced, STEPS + 1, 2 + INPUTS))
    for start in range(0, count, TOGETHER):
        ids = np.arange(start, min(start + TOGETHER, count))
        columns = np.pad(weights[ids].T, [(0, 0), (0, -len(ids) % LANES)]).copy()
        robots, moved = np.zeros((2, 5, columns.shape[1]))
        robots[COS], robots[SIN] = _direction(HEADING)
        values = np.zeros((INPUTS + shape[:, 0].sum(), columns.shape[1]))
        _drive(columns, shape, ids, robots, moved, values, results, trace)
    for rows, steps in zip(trace, results[:, 3].astype(int), strict=False):
        rows[: steps + 1, :2] += SIZE / 2
    end = (results[:, 1:3] + SIZE / 2).clip(0, SIZE)
    return Runs(results[:, 0], end, results[:, 3].astype(np.int64), trace if traced else None)


@_kernel
def _drive(
    weights: Floats,
    shape: Ints,
    ids: Ints,
    robots: Floats,
    moved: Floats,
    values: Floats,
    results: Floats,
    trace: Floats,
) -> None:
    live = len(ids)
    for step in range(STEPS + 1):
        lanes = -(-live // LANES) * LANES
        _sense(robots, values, lanes)
        _think(weights, shape, values, lanes)
        _move(robots, values[-2], values[-1], moved, lanes)
        for k in range(live - 1, -1, -1):
            if len(trace):
                for i in range(2 + INPUTS):
                    trace[ids[k], step, i] = robots[i, k] if i < 2 else values[i - 2, k]
            # A move that is undone leaves the inputs as they were, so the robot would try it for ever.
            if step == STEPS or _collides(moved[X, k], moved[Y, k]):
                result = results[ids[k]]
                result[0], result[1], result[2], result[3] = robots[LENGTH, k], robots[X, k], robots[Y, k], step
                live -= 1
                ids[k] = ids[live]
                _copy_column(weights, live, k)
                _copy_column(moved, live, k)
        if not live:
            return
        robots, moved = moved, robots


@_inline
def _copy_column(array: Floats, source: int, target: int) -> None:
    for i in range(len(array)):
        array[i, target] = array[i, source]


@_inline
def _sense(robots: Floats, inputs: Floats, lanes: int) -> None:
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


@_inline
def _distance(ring: int, x: float, y: float, dx: float, dy: float) -> float:
    """Along a beam to a ring, which it may meet from outside, from inside, or at the edge of a gap."""
    inner, outer = RINGS[ring, 0], RINGS[ring, 1]
    closest, miss = -(x * dx + y * dy), x * dy - y * dx
    nearest = np.inf
    for radius, side in ((outer, -1.0), (inner, 1.0)):
        t = closest + side * np.sqrt(radius * radius - miss * miss)  # NaN if it passes by
        nearest = t if (t >= 0) & (t < nearest) & ~_in_a_gap(ring, x + t * dx, y + t * dy) else nearest
    for gap in range(3):
        # A beam circles the centre one way only, so it can leave a gap by just one of the edges.
        ex = EDGES[ring, gap, 2] if miss > 0 else EDGES[ring, gap, 0]
        ey = EDGES[ring, gap, 3] if miss > 0 else EDGES[ring, gap, 1]
        radius = miss / (ex * dy - ey * dx)
        t = closest + radius * (ex * dx + ey * dy)
        nearest = t if (t >= 0) & (t < nearest) & (radius >= inner) & (radius <= outer) else nearest
    return nearest


@_inline
def _in_a_gap(ring: int, x: float, y: float) -> bool:
    within = False
    for gap in range(3):
        edges = EDGES[ring, gap]
        within |= (edges[0] * y > edges[1] * x) & (edges[2] * y < edges[3] * x)
    return within


@_inline
def _collides(x: float, y: float) -> bool:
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


@_inline
def _move(robots: Floats, lefts: Floats, rights: Floats, moved: Floats, lanes: int) -> None:
    """Along an arc, whose chord has the heading at its middle."""
    for k in range(lanes):
        left, right = WHEEL_STEP * _clip(lefts[k], 1.0), WHEEL_STEP * _clip(rights[k], 1.0)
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


@_inline
def _think(weights: Floats, shape: Ints, values: Floats, lanes: int) -> None:
    """`values` has a row for each input, and then for each neuron."""
    row = first = 0
    for layer in range(len(shape)):
        gives, takes, code = shape[layer, 0], shape[layer, 1], shape[layer, 2]
        neurons = values[first + takes : first + takes + gives]
        for neuron in range(gives):
            total, bias = neurons[neuron], weights[row + takes]
            for k in range(lanes):
                total[k] = bias[k]
            for i in range(takes):
                weight, value = weights[row + i], values[first + i]
                for k in range(lanes):
                    total[k] += weight[k] * value[k]
            row += takes + 1
        _activate(code, neurons, lanes)
        first += takes


@_inline
def _activate(code: int, neurons: Floats, lanes: int) -> None:
    for neuron in range(len(neurons)):
        z = neurons[neuron]
        if code == TANH:
            for k in range(lanes):
                z[k] = _tanh(z[k])
        else:
            for k in range(lanes):
                z[k] = _other(code, z[k])
    if code == SOFTMAX:
        for k in range(lanes):
            most, total = -np.inf, 0.0
            for neuron in range(len(neurons)):
                most = max(most, neurons[neuron, k])
            for neuron in range(len(neurons)):
                neurons[neuron, k] = math.exp(neurons[neuron, k] - most)
                total += neurons[neuron, k]
            for neuron in range(len(neurons)):
                neurons[neuron, k] /= total


@_inline
def _other(code: int, z: float) -> float:
    if code == RELU:
        return 0.0 if z < 0 else z
    if code == LEAKY_RELU:
        return 0.01 * z if z < 0 else z
    if code == ELU:
        return math.expm1(z) if z < 0 else z
    if code == ISRU:
        return z / math.sqrt(1 + z * z)
    if code == SIGMOID:
        return 1 / (1 + math.exp(-z))
    if code == SILU:
        return z / (1 + math.exp(-z))
    if code == GELU:
        return z * math.erfc(-z / math.sqrt(2)) / 2
    if code == SOFTPLUS:
        return (0.0 if z < 0 else z) + math.log1p(math.exp(-abs(z)))
    return z


@_inline
def _tanh(z: float) -> float:
    """To about 1e-15: Lambert's continued fraction at z / 8, and then three times the formula for twice the angle."""
    z = _clip(z, 20.0) / 8
    square = z * z
    above = z * (135135 + square * (17325 + square * (378 + square)))
    below = 135135 + square * (62370 + square * (3150 + square * 28))
    for _ in range(3):
        above, below = 2 * above * below, above * above + below * below
    return above / below


@_inline
def _clip(value: float, most: float) -> float:
    """NaN stays NaN."""
    value = most if value > most else value
    return -most if value < -most else value
