"""One step of many MLPs of one shape, each on its own inputs. Arrays have a column for each."""

import math

import numpy as np

from illumap.arrays import Floats, Ints
from illumap.simd.compiler import inline

TANH, IDENTITY, RELU, LEAKY_RELU, ELU, ISRU, SIGMOID, SILU, GELU, SOFTPLUS, SOFTMAX = range(11)
CODES = {
    **dict.fromkeys(["identity", "linear"], IDENTITY),
    **{"tanh": TANH, "relu": RELU, "leaky_relu": LEAKY_RELU, "elu": ELU, "isru": ISRU, "sigmoid": SIGMOID},
    **{"silu": SILU, "gelu": GELU, "softplus": SOFTPLUS, "softmax": SOFTMAX},
}


@inline
def think(weights: Floats, shape: Ints, values: Floats, lanes: int) -> None:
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


@inline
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


@inline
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


@inline
def _tanh(z: float) -> float:
    """To about 1e-15: Lambert's continued fraction at z / 8, and then three times the formula for twice the angle."""
    z = clip(z, 20.0) / 8
    square = z * z
    above = z * (135135 + square * (17325 + square * (378 + square)))
    below = 135135 + square * (62370 + square * (3150 + square * 28))
    for _ in range(3):
        above, below = 2 * above * below, above * above + below * below
    return above / below


@inline
def clip(value: float, most: float) -> float:
    """NaN stays NaN."""
    value = most if value > most else value
    return -most if value < -most else value
