"""Driving many robots through the maze together.

Each array has a column for each robot, so the loops over them become vector instructions. With tanh, ReLU or no
activation there is no library function and no fast-math, so an episode is the same in any batch and on any machine.
That matters since episodes are chaotic, and an elite's path is found by driving it again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats, Ints
from illumap.contracts.maze import HEADING, INPUTS, SIZE, STEPS
from illumap.mlp import Layers
from illumap.phenotype.maze.controller import CODES, think
from illumap.phenotype.maze.robot import COS, LENGTH, SIN, X, Y, collides, direction, move, sense
from illumap.simd.compiler import inline, kernel

TOGETHER = 248  # robots; with a power of two, their rows would crowd the same cache lines
LANES = 8  # in a vector; loops run on over stopped robots to fill the last one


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
        robots[COS], robots[SIN] = direction(HEADING)
        values = np.zeros((INPUTS + shape[:, 0].sum(), columns.shape[1]))
        _drive(columns, shape, ids, robots, moved, values, results, trace)
    for rows, steps in zip(trace, results[:, 3].astype(int), strict=False):
        rows[: steps + 1, :2] += SIZE / 2
    end = (results[:, 1:3] + SIZE / 2).clip(0, SIZE)
    return Runs(results[:, 0], end, results[:, 3].astype(np.int64), trace if traced else None)


@kernel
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
        sense(robots, values, lanes)
        think(weights, shape, values, lanes)
        move(robots, values[-2], values[-1], moved, lanes)
        for k in range(live - 1, -1, -1):
            if len(trace):
                for i in range(2 + INPUTS):
                    trace[ids[k], step, i] = robots[i, k] if i < 2 else values[i - 2, k]
            # A move that is undone leaves the inputs as they were, so the robot would try it for ever.
            if step == STEPS or collides(moved[X, k], moved[Y, k]):
                result = results[ids[k]]
                result[0], result[1], result[2], result[3] = robots[LENGTH, k], robots[X, k], robots[Y, k], step
                live -= 1
                ids[k] = ids[live]
                _copy_column(weights, live, k)
                _copy_column(moved, live, k)
        if not live:
            return
        robots, moved = moved, robots


@inline
def _copy_column(array: Floats, source: int, target: int) -> None:
    for i in range(len(array)):
        array[i, target] = array[i, source]
