"""Activations, and the forward pass of many multilayer perceptrons of one shape at once."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats

CACHED = 2**16  # so many of a layer's values are computed at a time


def _sigmoid(z: Floats) -> Floats:
    return 1 / (1 + np.exp(-z))


def _isru(z: Floats) -> Floats:
    z.clip(-1e18, 1e18, out=z)  # the square must not overflow
    return z / np.sqrt(1 + z * z)


def _gelu(z: Floats) -> Floats:
    from scipy.special import ndtr  # SciPy is slow to import

    return z * ndtr(z)


def _softmax(z: Floats) -> Floats:
    powers = np.exp(z - z.max(axis=-2, keepdims=True))
    return powers / powers.sum(axis=-2, keepdims=True)


# Each takes (..., neurons, probes), and may overwrite it.
ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    **dict.fromkeys(["identity", "linear", "sum"], lambda z: z),
    "sigmoid": _sigmoid,
    "tanh": lambda z: np.tanh(z, out=z),
    "relu": lambda z: np.maximum(z, 0, out=z),
    "leaky_relu": lambda z: np.maximum(z, 0.01 * z, out=z),
    "elu": lambda z: np.maximum(z, np.expm1(np.minimum(z, 0)), out=z),
    "isru": _isru,
    "gelu": _gelu,
    "silu": lambda z: z * _sigmoid(z),
    "softplus": lambda z: np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))),
    "softmax": _softmax,
}


class Layers(NamedTuple):
    """The same layer of n networks."""

    weights: Floats
    """(n, outputs, inputs)"""
    bias: Floats
    """(n, outputs)"""
    activation: str


def layers_of(genomes: Floats, sizes: Sequence[int], activation: str, *, gain: float = 1) -> list[Layers]:
    """From (n, weights): layer by layer and neuron by neuron, its weights and then its bias.

    A neuron computes activation(gain x its sum).
    """
    ends = np.cumsum([(takes + 1) * gives for takes, gives in pairwise(sizes)])
    parts = zip(np.split(gain * genomes, ends[:-1], axis=1), pairwise(sizes), strict=True)
    neurons = [part.reshape(len(genomes), gives, takes + 1) for part, (takes, gives) in parts]
    return [Layers(np.ascontiguousarray(each[..., :-1]), each[..., -1], activation) for each in neurons]


@np.errstate(all="ignore")
def forward(layers: Sequence[Layers], probes: Floats, *, meanwhile: Callable[[], None] = lambda: None) -> Floats:
    """(n, probes, outputs) from probes (probes, inputs). Flattened, a network's part is its phenotype.

    It computes in the precision of the weights.
    """
    count, outputs = layers[-1].bias.shape
    result = np.empty((count, len(probes), outputs))
    widest = max(layer.bias.shape[1] for layer in layers)
    rows = min(len(probes), max(CACHED // widest, 256))
    step = max(CACHED // (rows * widest), 1)
    for first in range(0, len(probes), rows):
        inputs = np.ascontiguousarray(probes[first : first + rows].T, dtype=layers[0].weights.dtype)
        for start in range(0, count, step):
            meanwhile()
            values, some = inputs, slice(start, start + step)
            for weights, bias, activation in layers:
                values = weights[some] @ values
                values += bias[some, :, None]
                values = ACTIVATIONS[activation](values)
            result[some, first : first + rows] = values.transpose(0, 2, 1)
    return result
