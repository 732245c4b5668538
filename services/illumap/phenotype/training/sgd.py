"""Training many dCGPANN networks together, by mini-batch SGD with momentum and early stopping."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from illumap import dcgp
from illumap.arrays import Floats, Ints
from illumap.contracts.evolution import Grid
from illumap.dcgp import Networks
from illumap.phenotype.training import kernels
from illumap.phenotype.training.kernels import BATCH

LINE = 16  # floats in a cache line, and in the widest vector
BLOCK_ROWS = 2048  # a small table's epochs go to the kernel several at a time
NODE_NATS, NODE_LOSSES = 0.5, 5  # a node's cost grows with the loss, as does the noise that it could learn
EXACT = 1e-12  # a squared error below which float32 tells no fits apart


class Examples(NamedTuple):
    x: NDArray[Any]
    """(rows, inputs)"""
    y: NDArray[Any]
    """(rows,): a class's index, or a number."""


class Trained(NamedTuple):
    networks: Networks
    """Each with the weights of its best epoch."""
    losses: Floats
    """On the validation rows: the mean cross-entropy or squared error. Infinite if it never was a number."""
    training_losses: Floats
    fitness: Floats
    """Nats a row, on both sets of rows, to describe the targets and the network: lower is better."""
    epochs: Ints


def train(
    grid: Grid,
    networks: Networks,
    training: Examples,
    *,
    validation: Examples,
    classifies: bool,
    epochs: int,
    patience: int | None = None,
    rate: float = 0.03,
    decay: float = 1.0,
    seed: int = 0,
    meanwhile: Callable[[], None] = lambda: None,
) -> Trained:
    """A network stops after `patience` epochs without progress. Its result doesn't depend on the other networks.

    `decay` is the precision of a normal prior on the parameters, so it counts less the more rows there are.
    """
    wiring, scratch, rng = _wiring(grid, networks, classifies), _scratch(grid), np.random.default_rng(seed)
    rows, active, count = _rows(grid, training, classifies), dcgp.active(grid, networks), len(networks)
    checks, decays = _batches(_rows(grid, validation, classifies)), active * decay / len(rows)
    parameters, best = (_flat(grid, networks["weights"], networks["biases"]) for _ in range(2))
    decays, speeds = _flat(grid, decays[:, :, None], decays), _zeros(*parameters.shape)
    course = kernels.Course(parameters, speeds, decays, best, np.full(count, np.inf), *np.zeros((2, count), np.int64))

    patience, block = patience or epochs, max(BLOCK_ROWS // len(rows), 1)
    while (course.idle < patience).any() and (left := min(epochs - course.epochs.max(), block)):
        dealt = np.stack([_batches(rows, rng.permutation(len(rows))) for _ in range(left)])
        kernels.descend(wiring, course, dealt, checks, np.float32(rate), patience, scratch)
        meanwhile()

    trained, nodes = networks.copy(), _by_node(grid, best)
    trained["weights"], trained["biases"] = nodes[:, :, :-1], nodes[:, :, -1]
    kernels.measure(wiring, best, _batches(rows), scratch, fitted := np.empty(count))
    # Selecting on the validation loss alone soon learns the validation rows. So nodes and large weights cost.
    seen = len(rows) + len(validation.x)
    loss = (fitted * len(rows) + course.losses * len(validation.x)) / seen
    cost = active.sum(axis=1) * (NODE_NATS + NODE_LOSSES * loss)
    cost += decay / 2 * (active * np.square(nodes, dtype=float).sum(axis=2)).sum(axis=1)
    fitness = (loss if classifies else np.log(2 * np.pi * np.e * (loss + EXACT)) / 2) + cost / seen
    return Trained(trained, course.losses, fitted, np.nan_to_num(fitness, nan=np.inf, posinf=np.inf), course.epochs)


def outputs(grid: Grid, networks: Networks, x: NDArray[Any]) -> NDArray[np.float32]:
    """(n, rows, outputs), before any softmax."""
    batches, parameters = _batches(x), _flat(grid, networks["weights"], networks["biases"])
    responses = np.empty((len(networks), grid.outputs, len(batches) * BATCH), np.float32)
    kernels.respond(_wiring(grid, networks, False), parameters, batches, _scratch(grid), responses)
    return responses[:, :, : len(x)].mT


def _wiring(grid: Grid, networks: Networks, classifies: bool) -> kernels.Wiring:
    reached = dcgp.reached(grid, networks)
    genes = (networks[name].astype(np.uint16, order="C") for name in ("functions", "connections", "outputs"))
    ends = np.stack([reached[:, : grid.inputs].sum(axis=1), reached.sum(axis=1)], axis=1)
    return kernels.Wiring._make((*genes, np.argsort(~reached, axis=1, stable=True), ends, grid.inputs, classifies))


def _scratch(grid: Grid) -> kernels.Scratch:
    values, slopes, deltas = _zeros(3, (grid.inputs + grid.nodes) * BATCH)
    return kernels.Scratch(values, slopes, deltas, _zeros(1, grid.nodes * (grid.arity + 1))[0])


def _rows(grid: Grid, examples: Examples, classifies: bool) -> NDArray[np.float32]:
    y = examples.y[:, None]
    return np.hstack([examples.x, y == np.arange(grid.outputs) if classifies else y, np.ones_like(y)], dtype=np.float32)


def _batches(rows: NDArray[Any], order: Ints | None = None) -> NDArray[np.float32]:
    batches = np.zeros((-(-len(rows) // BATCH), rows.shape[1] * BATCH), np.float32)
    kernels.deal(np.require(rows, np.float32, ("C", "W")), np.arange(len(rows)) if order is None else order, batches)
    return batches


def _flat(grid: Grid, weights: NDArray[Any], biases: NDArray[Any]) -> NDArray[np.float32]:
    flat = _zeros(len(weights), grid.nodes * (grid.arity + 1))
    nodes = _by_node(grid, flat)
    nodes[:, :, :-1], nodes[:, :, -1] = weights, biases
    return flat


def _by_node(grid: Grid, flat: NDArray[np.float32]) -> NDArray[np.float32]:
    """A view (n, nodes, arity + 1)."""
    return flat[:, : grid.nodes * (grid.arity + 1)].reshape(len(flat), grid.nodes, -1)


def _zeros(count: int, length: int) -> NDArray[np.float32]:
    """Rows of at least that length, which start and end on cache lines."""
    length += -length % LINE
    buffer = np.zeros(count * length + LINE, np.float32)
    return buffer[-buffer.ctypes.data // 4 % LINE :][: count * length].reshape(count, length)
