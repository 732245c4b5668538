"""Distances between phenotypes, and their principal components."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from illumap.arrays import Floats

NEAR = 1e-4  # of their squared lengths: a pair this close loses too many digits in the product
NO_VARIANCE = 1e-12  # of the whole


class Principal(NamedTuple):
    scores: Floats
    shares: Floats
    axes: Floats
    mean: Floats


def distances(a: Floats, b: Floats, metric: str) -> Floats:
    """(n, m) between the rows of a (n, values) and b (m, values)."""
    if metric == "manhattan":
        from illumap.gp.kernels import KERNELS  # Numba is slow to import

        return KERNELS["exponential"].distances(a, b)
    if len(a) > len(b):
        return distances(b, a, metric).T
    left = a - (middle := a.mean(axis=0))
    right = left if b is a else b - middle
    squares, theirs = left @ right.T, np.einsum("ij,ij->i", right, right)
    for i, row in enumerate(squares):
        lengths = left[i] @ left[i] + theirs
        row[:] = lengths - 2 * row
        if (near := row <= NEAR * lengths).any():
            row[near] = cdist(a[i : i + 1], b[near], "sqeuclidean")[0]
    return np.sqrt(squares, out=squares)


def components(phenotypes: Floats, *, count: int | None = None, variance: float = 0.9) -> Principal:
    """The first `count`, or the fewest that hold this share of the variance. One with no variance is left out."""
    mean = phenotypes[0] + (phenotypes - phenotypes[0]).mean(axis=0)  # exact where they all agree
    centred = phenotypes - mean
    is_wide = centred.shape[1] > len(centred)
    squares, vectors = eigh(centred @ centred.T if is_wide else centred.T @ centred, driver="evd", check_finite=False)
    squares, vectors = squares[::-1], vectors[:, ::-1]
    shares = squares[squares > NO_VARIANCE * squares.sum()] / squares.sum()
    count = min(count or int(np.searchsorted(shares.cumsum(), variance)) + 1, len(shares))
    axes = np.ascontiguousarray(vectors[:, :count].T)
    if is_wide:
        axes = axes @ centred / np.sqrt(squares[:count, None])
    axes *= np.sign(axes[np.arange(count), abs(axes).argmax(axis=1)])[:, None]  # as scikit-learn signs them
    return Principal(centred @ axes.T, shares[:count], axes, mean)
