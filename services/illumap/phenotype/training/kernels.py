"""Passes of many networks over the same batches. A vector's lanes are rows of a batch, so any topology is as fast.

A batch holds BATCH floats for each input, then for each target, then each row's weight: 1, or 0 for padding.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from illumap.dcgp import ELU, ISRU, RELU, SIGMOID, TANH
from illumap.simd.compiler import WIDTH, inline, kernel
from illumap.simd.vector import broadcast, lanes, load, roll, store, where

BATCH = 32
MOMENTUM = 0.9
MAX_NORM = 1.0  # of a batch's gradient, so that no network diverges
MIN_GAIN = 1e-3  # the share by which an epoch must lower the loss to count as progress

f = np.float32


class Wiring(NamedTuple):
    functions: Any
    connections: Any
    outputs: Any
    addresses: Any
    """(n, addresses): those that reach an output come first, in order."""
    ends: Any
    """(n, 2): where the inputs among them end, and where the nodes do."""
    inputs: int
    classifies: bool


class Scratch(NamedTuple):
    values: Any
    slopes: Any
    deltas: Any
    gradient: Any


class Course(NamedTuple):
    """Each network's training so far. Its parameters are, for each node, the weights and then the bias."""

    parameters: Any
    speeds: Any
    decays: Any
    best: Any
    losses: Any
    epochs: Any
    idle: Any
    """Epochs since the last progress."""


@inline
def _exp(z: Any) -> Any:
    """The [4/4] Padé approximant at z/8, squared thrice. Its errors don't show in a float32 sigmoid."""
    x = min(max(z, f(-16)), f(16)) * f(1 / 8)
    xx = x * x
    even, odd = (xx + f(180)) * xx + f(1680), (xx * f(20) + f(840)) * x
    root = (even + odd) / (even - odd)
    root = root * root
    root = root * root
    return root * root


@inline
def _activate(function: int, z: Any) -> Any:
    """The value and the slope."""
    zero, one = broadcast(f(0)), broadcast(f(1))
    if function == SIGMOID:
        value = one / (one + _exp(zero - z))
        return value, value * (one - value)
    if function == TANH:
        value = f(2) / (one + _exp(z * f(-2))) - one
        return value, one - value * value
    if function == RELU:
        return max(zero, z), where(zero - z, one, zero)
    if function == ELU:
        slope = _exp(min(z, zero))
        return max(zero, z) + (slope - one), slope
    if function == ISRU:
        inverse = one / math.sqrt(one + z * z)
        return z * inverse, inverse * inverse * inverse
    return z, one


@inline
def _total(vector: Any) -> Any:
    if WIDTH == 16:
        vector = vector + roll(vector, 8)
    vector = vector + roll(vector, 4)
    vector = vector + roll(vector, 2)
    return lanes(vector + roll(vector, 1))[0]


@inline
def _forward(wiring: Wiring, n: int, parameters: Any, batch: Any, scratch: Scratch) -> None:
    values, (first, last), arity = scratch.values, wiring.ends[n], wiring.connections.shape[2]
    for i in range(first):
        at = wiring.addresses[n, i] * BATCH
        for lane in range(0, BATCH, WIDTH):
            store(values, at + lane, load(batch, at + lane))
    for i in range(first, last):
        at, node = wiring.addresses[n, i] * BATCH, np.uintp(wiring.addresses[n, i] - wiring.inputs)
        sources, own = wiring.connections[n, node], parameters[node * np.uintp(arity + 1) :]
        for lane in range(0, BATCH, 2 * WIDTH):
            low = high = broadcast(own[arity])
            for j in range(arity):
                low = low + own[j] * load(values, sources[j] * BATCH + lane)
                high = high + own[j] * load(values, sources[j] * BATCH + lane + WIDTH)
            for offset, z in ((lane, low), (lane + WIDTH, high)):
                value, slope = _activate(wiring.functions[n, node], z)
                store(values, at + offset, value)
                store(scratch.slopes, at + offset, slope)
                store(scratch.deltas, at + offset, f(0))


@inline
def _softmax(outputs: Any, values: Any, lane: int) -> Any:
    """The largest output, and the sum of the exponentials of the outputs less that."""
    top, total = load(values, outputs[0] * BATCH + lane), broadcast(f(0))
    for k in range(1, len(outputs)):
        top = max(top, load(values, outputs[k] * BATCH + lane))
    for k in range(len(outputs)):
        total = total + _exp(load(values, outputs[k] * BATCH + lane) - top)
    return top, total


@inline
def _blame(wiring: Wiring, n: int, batch: Any, scratch: Scratch) -> None:
    """The gradient of the batch's mean cross-entropy, or of half its mean squared error, at the outputs."""
    outputs = wiring.outputs[n]
    for lane in range(0, BATCH, WIDTH):
        share = load(batch, len(batch) - BATCH + lane) * f(1 / BATCH)
        top, total = _softmax(outputs, scratch.values, lane)
        for k in range(len(outputs)):
            at = outputs[k] * BATCH + lane
            predicted = load(scratch.values, at)
            if wiring.classifies:
                predicted = _exp(predicted - top) / total
            miss = predicted - load(batch, (wiring.inputs + k) * BATCH + lane)
            store(scratch.deltas, at, load(scratch.deltas, at) + miss * share)


@inline
def _backward(wiring: Wiring, n: int, parameters: Any, scratch: Scratch) -> None:
    (values, slopes, deltas, gradient), (first, last) = scratch, wiring.ends[n]
    arity = wiring.connections.shape[2]
    for i in range(last - 1, first - 1, -1):
        at, node = wiring.addresses[n, i] * BATCH, np.uintp(wiring.addresses[n, i] - wiring.inputs)
        start = node * np.uintp(arity + 1)
        sources, own, pulls = wiring.connections[n, node], parameters[start:], gradient[start:]
        for lane in range(0, BATCH, 2 * WIDTH):
            low = load(deltas, at + lane) * load(slopes, at + lane)
            high = load(deltas, at + lane + WIDTH) * load(slopes, at + lane + WIDTH)
            pulls[arity] += _total(low + high)
            for j in range(arity):
                source, weight = sources[j] * BATCH + lane, own[j]
                pulls[j] += _total(low * load(values, source) + high * load(values, source + WIDTH))
                store(deltas, source, load(deltas, source) + weight * low)
                store(deltas, source + WIDTH, load(deltas, source + WIDTH) + weight * high)


@inline
def _step(course: Course, n: int, gradient: Any, rate: Any, noise: Any) -> None:
    parameters, squares = course.parameters[n], broadcast(f(0))
    for at in range(0, len(parameters), WIDTH):
        squares = squares + load(gradient, at) * load(gradient, at)
    scale = f(MAX_NORM / max(math.sqrt(_total(squares)), MAX_NORM))
    for at in range(0, len(parameters), WIDTH):
        pull = load(gradient, at) * scale + load(course.decays[n], at) * noise * load(parameters, at)
        speed = load(course.speeds[n], at) * f(MOMENTUM) + pull
        store(course.speeds[n], at, speed)
        store(parameters, at, load(parameters, at) - speed * rate)
        store(gradient, at, f(0))


@inline
def _loss(wiring: Wiring, n: int, parameters: Any, batches: Any, scratch: Scratch) -> float:
    """The mean cross-entropy or squared error."""
    outputs, loss, rows = wiring.outputs[n], 0.0, 0.0
    for batch in batches:
        _forward(wiring, n, parameters, batch, scratch)
        for lane in range(0, BATCH, WIDTH):
            share, losses = load(batch, len(batch) - BATCH + lane), broadcast(f(0))
            top, total = _softmax(outputs, scratch.values, lane)
            for k in range(len(outputs)):
                output = load(scratch.values, outputs[k] * BATCH + lane)
                target = load(batch, (wiring.inputs + k) * BATCH + lane)
                miss = output - target
                losses = losses + ((top - output) * target if wiring.classifies else miss * miss)
            loss, rows = loss + _total(losses * share), rows + _total(share)
            if wiring.classifies:
                product = 1.0  # one logarithm serves all lanes
                for each in lanes((total - f(1)) * share + f(1)):
                    product *= each
                loss += math.log(product)
    return loss / rows


@kernel
def deal(rows: Any, order: Any, batches: Any) -> None:
    """Fills batches that are all padding."""
    for i in range(len(order)):
        row, places = rows[order[i]], batches[i // BATCH, i % BATCH :]
        for column in range(len(row)):
            places[column * BATCH] = row[column]


@kernel
def measure(wiring: Wiring, parameters: Any, batches: Any, scratch: Scratch, losses: Any) -> None:
    for n in range(len(losses)):
        losses[n] = _loss(wiring, n, parameters[n], batches, scratch)


@kernel
def descend(
    wiring: Wiring, course: Course, epochs: Any, checks: Any, rate: Any, patience: int, scratch: Scratch
) -> None:
    """Takes each network through each epoch's batches, until it runs out of patience with its loss on `checks`."""
    for n in range(len(course.parameters)):
        parameters = course.parameters[n]
        for batches in epochs:
            if course.idle[n] >= patience:
                break
            # A prior counts against a squared error as much as there is noise.
            noise = f(1 if wiring.classifies else min(course.losses[n], 1))
            for batch in batches:
                _forward(wiring, n, parameters, batch, scratch)
                _blame(wiring, n, batch, scratch)
                _backward(wiring, n, parameters, scratch)
                _step(course, n, scratch.gradient, rate, noise)
            loss = _loss(wiring, n, parameters, checks, scratch)
            course.epochs[n] += 1
            course.idle[n] = 0 if loss < (1 - MIN_GAIN) * course.losses[n] else course.idle[n] + 1
            if loss < course.losses[n]:
                course.losses[n] = loss
                for at in range(0, len(parameters), WIDTH):
                    store(course.best[n], at, load(parameters, at))


@kernel
def respond(wiring: Wiring, parameters: Any, batches: Any, scratch: Scratch, responses: Any) -> None:
    """Fills (n, outputs, batches x BATCH)."""
    for n in range(len(parameters)):
        for b in range(len(batches)):
            _forward(wiring, n, parameters[n], batches[b], scratch)
            for k, output in enumerate(wiring.outputs[n]):
                for lane in range(0, BATCH, WIDTH):
                    store(responses[n, k], b * BATCH + lane, load(scratch.values, output * BATCH + lane))
