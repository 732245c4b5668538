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
MIN_GAIN = 1e-3  # the share by which an epoch must lower the loss to count as progress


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
    rows, checks = _rows(grid, training, classifies), _batches(_rows(grid, validation, classifies))
    parameters = _flat(grid, networks["weights"], networks["biases"])
    decays = dcgp.active(grid, networks) * decay / len(rows)
    decays = _flat(grid, decays[:, :, None], decays)
    speeds, best = _zeros(*parameters.shape), parameters.copy()
    losses, (spent, gained) = np.full(len(networks), np.inf), np.zeros((2, len(networks)), np.int64)
    live = np.arange(len(networks))
    for epoch in range(1, epochs + 1):
        batches, latest = _batches(rows[rng.permutation(len(rows))]), np.zeros(len(live))
        kernels.descend(wiring, live, parameters, speeds, decays, np.float32(rate), batches, scratch)
        kernels.measure(wiring, live, parameters, checks, scratch, latest)
        latest /= len(validation.x)
        spent[live] = epoch
        gained[live[latest < (1 - MIN_GAIN) * losses[live]]] = epoch
        better = live[improved := latest < losses[live]]
        best[better], losses[better] = parameters[better], latest[improved]
        if not len(live := live[epoch - gained[live] < (patience or epochs)]):
            break
        meanwhile()

    trained, nodes = networks.copy(), _by_node(grid, best)
    trained["weights"], trained["biases"] = nodes[:, :, :-1], nodes[:, :, -1]
    return Trained(trained, losses, spent)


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


def _batches(rows: NDArray[Any]) -> NDArray[np.float32]:
    padded = np.zeros((-(-len(rows) // BATCH), BATCH, rows.shape[1]), np.float32)
    padded.reshape(-1, rows.shape[1])[: len(rows)] = rows
    return np.ascontiguousarray(padded.mT).reshape(len(padded), -1)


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
