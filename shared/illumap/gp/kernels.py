"""Correlation as a function of squared distance, with distance measured in length scales.

These loops take most of a search's time, so they are compiled. They agree with NumPy to about 1e-14.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit

from illumap.arrays import Floats

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nnan", "nsz", "arcp"})
_TAYLOR = tuple((-1) ** k / math.factorial(k) for k in range(13, -1, -1))


class Kernel(NamedTuple):
    """Both overwrite a contiguous array of squared distances, and return it."""

    correlation: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    """The derivative by the squared distance."""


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


KERNELS = {
    "squared-exponential": Kernel(_squared_exponential, _squared_exponential_slope),
    "matern52": Kernel(_matern52, _matern52_slope),
}
