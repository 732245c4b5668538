"""Correlation as a function of squared distance, with distance measured in length scales."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats


class Kernel(NamedTuple):
    correlation: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    """The derivative by the squared distance."""


def squared_distances(a: Floats, b: Floats) -> Floats:
    """(n, m) between the rows of a (n, d) and b (m, d). Centre both first, or the terms cancel badly."""
    squares = (-2 * a) @ b.T
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    squares += np.einsum("ij,ij->i", b, b)
    return np.maximum(squares, 0, out=squares)


def _squared_exponential(squares: Floats) -> Floats:
    return np.exp(-0.5 * squares)


def _matern52(squares: Floats) -> Floats:
    r = np.sqrt(5 * squares)
    return (1 + r * (1 + r / 3)) * np.exp(-r)


def _matern52_slope(squares: Floats) -> Floats:
    r = np.sqrt(5 * squares)
    return -5 / 6 * (1 + r) * np.exp(-r)


KERNELS = {
    "squared-exponential": Kernel(_squared_exponential, lambda squares: -0.5 * _squared_exponential(squares)),
    "matern52": Kernel(_matern52, _matern52_slope),
}
