"""Correlation as a function of distance, measured in length scales: the squared Euclidean one, or the Manhattan one.

These loops take most of a search's time, so they are compiled. They agree with NumPy to about 1e-14.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats
from illumap.simd.compiler import compiled

_compiled = compiled("contract", "nnan", "nsz", "arcp")
summing = compiled("contract", "nnan", "nsz", "reassoc")
_TAYLOR = tuple((-1) ** k / math.factorial(k) for k in range(13, -1, -1))


class Kernel(NamedTuple):
    """Both overwrite a contiguous array of distances, and return it."""

    correlation: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    """The derivative by the distance."""
    power: int = 2
    """A distance is the sum over the inputs of |difference| to this power."""

    def distances(self, a: Floats, b: Floats) -> Floats:
        if self.power == 2:
            return squared_distances(a, b)
        return _manhattan_distances(np.ascontiguousarray(a), np.ascontiguousarray(b))


def squared_distances(a: Floats, b: Floats) -> Floats:
    """(n, m) between the rows of a (n, d) and b (m, d). Centre both first, or the terms cancel badly."""
    return _complete(a @ b.T, np.einsum("ij,ij->i", a, a), np.einsum("ij,ij->i", b, b))


@_compiled
def _complete(products: Floats, a_squares: Floats, b_squares: Floats) -> Floats:
    for i in range(len(a_squares)):
        row, a_square = products[i], a_squares[i]
        for j in range(len(b_squares)):
            row[j] = max(a_square + b_squares[j] - 2 * row[j], 0.0)
    return products


@summing
def _manhattan_distances(a: Floats, b: Floats) -> Floats:
    distances = np.empty((len(a), len(b)))
    tile = max(2**15 // a.shape[1], 1)  # rows of b that stay in cache
    for start in range(0, len(b), tile):
        for i in range(len(a)):
            for j in range(start, min(start + tile, len(b))):
                one, other, total = a[i], b[j], 0.0
                for k in range(len(one)):
                    total += abs(one[k] - other[k])
                distances[i, j] = total
    return distances


@_compiled
def _decay(r: float) -> float:
    """exp(-r) for 0 ≤ r ≤ 48, as the 32nd power of a series: unlike the C library's, it vectorises."""
    value, step = 0.0, r / 32
    for coefficient in _TAYLOR:
        value = value * step + coefficient
    for _ in range(5):
        value *= value
    return value


@_compiled
def _squared_exponential(squares: Floats) -> Floats:
    flat = squares.reshape(-1)
    for i in range(len(flat)):
        flat[i] = _decay(min(flat[i] / 2, 48.0))
    return squares


def _squared_exponential_slope(squares: Floats) -> Floats:
    return np.multiply(_squared_exponential(squares), -0.5, out=squares)


@_compiled
def _matern52(squares: Floats) -> Floats:
    flat = squares.reshape(-1)
    for i in range(len(flat)):
        r = min(math.sqrt(5 * flat[i]), 48.0)
        flat[i] = (1 + r * (1 + r / 3)) * _decay(r)
    return squares


@_compiled
def _matern52_slope(squares: Floats) -> Floats:
    flat = squares.reshape(-1)
    for i in range(len(flat)):
        r = min(math.sqrt(5 * flat[i]), 48.0)
        flat[i] = -5 / 6 * (1 + r) * _decay(r)
    return squares


@_compiled
def _matern32(squares: Floats) -> Floats:
    flat = squares.reshape(-1)
    for i in range(len(flat)):
        r = min(math.sqrt(3 * flat[i]), 48.0)
        flat[i] = (1 + r) * _decay(r)
    return squares


@_compiled
def _matern32_slope(squares: Floats) -> Floats:
    flat = squares.reshape(-1)
    for i in range(len(flat)):
        flat[i] = -1.5 * _decay(min(math.sqrt(3 * flat[i]), 48.0))
    return squares


@_compiled
def _exponential(distances: Floats) -> Floats:
    flat = distances.reshape(-1)
    for i in range(len(flat)):
        flat[i] = _decay(min(flat[i], 48.0))
    return distances


def _exponential_slope(distances: Floats) -> Floats:
    return np.negative(_exponential(distances), out=distances)


KERNELS = {
    "squared-exponential": Kernel(_squared_exponential, _squared_exponential_slope),
    "matern32": Kernel(_matern32, _matern32_slope),
    "matern52": Kernel(_matern52, _matern52_slope),
    "exponential": Kernel(_exponential, _exponential_slope, power=1),
}
