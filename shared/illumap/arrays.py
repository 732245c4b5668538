"""Array types, and the byte form in which the store keeps arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def pack(array: ArrayLike) -> bytes:
    return np.asarray(array, dtype="<f8").tobytes()


def unpack(data: bytes, *, columns: int) -> Floats:
    return np.frombuffer(data, dtype="<f8").reshape(-1, columns)
