"""The genome of dCGPANN (Märtens and Izzo 2019): networks on a Cartesian grid, whose weights are trained.

Addresses count the inputs first. Node k has the address `inputs + k`, and lies in column `k // rows`.
A population is one record array, so it is indexed, joined and stored as a whole.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from illumap.arrays import Bools, Ints
from illumap.contracts.evolution import Grid
from illumap.contracts.networks import Dcgpann
from illumap.errors import Refusal

FUNCTIONS = ("sigmoid", "tanh", "relu", "elu", "isru", "sum")
SIGMOID, TANH, RELU, ELU, ISRU, SUM = range(len(FUNCTIONS))

Networks: TypeAlias = NDArray[Any]


def record(grid: Grid) -> np.dtype[Any]:
    """One network. Its weights belong to connection slots, so they survive rewiring."""
    nodes, slots = (grid.nodes,), (grid.nodes, grid.arity)
    genes = [("functions", "<u2", nodes), ("connections", "<u2", slots), ("outputs", "<u2", (grid.outputs,))]
    return np.dtype([*genes, ("weights", "<f4", slots), ("biases", "<f4", nodes)])


def random(grid: Grid, count: int, rng: np.random.Generator) -> Networks:
    """Untrained. Each output starts on a sum of its own, since a bounded one could never be confident."""
    networks = np.zeros(count, record(grid))
    networks["functions"] = rng.integers(len(FUNCTIONS), size=(count, grid.nodes))
    networks["connections"] = _sources(grid, rng.integers(_choices(grid), size=networks["connections"].shape))
    networks["weights"] = rng.normal(0, grid.arity**-0.5, networks["weights"].shape)
    # Ending in different columns gives the population every depth.
    ends = np.maximum(rng.integers(1, grid.columns + 1, (count, 1)) * grid.rows, min(grid.outputs, grid.nodes))
    nodes = (ends - 1 - np.arange(grid.outputs)) % grid.nodes
    networks["outputs"] = grid.inputs + nodes
    np.put_along_axis(networks["functions"], nodes, SUM, axis=1)
    return networks


def mutate(grid: Grid, parents: Networks, rng: np.random.Generator, *, rate: float = 0.05) -> Networks:
    """A child of each, with about that share of its genes redrawn to other legal values, one of them active."""
    children, count = parents.copy(), len(parents)

    def redrawn(values: Ints, choices: Any, chosen: Bools) -> Ints:
        other = (values + 1 + rng.integers(np.maximum(choices - 1, 1), size=values.shape)) % choices
        return np.where(chosen, other, values)

    functions, connections, outputs = (
        rng.random(parents[name].shape) < rate for name in ("functions", "connections", "outputs")
    )
    is_active = active(grid, parents)
    is_silent = ~(outputs.any(axis=1) | (is_active & (functions | connections.any(axis=2))).any(axis=1))
    functions[np.arange(count), (rng.random(is_active.shape) * is_active).argmax(axis=1)] |= is_silent

    children["functions"] = redrawn(parents["functions"], len(FUNCTIONS), functions)
    children["connections"] = _sources(grid, redrawn(_ranks(grid, parents), _choices(grid), connections))
    children["outputs"] = grid.inputs + redrawn(parents["outputs"] - grid.inputs, grid.nodes, outputs)
    return children


def reached(grid: Grid, networks: Networks) -> Bools:
    """(n, addresses): which inputs and nodes reach an output."""
    found, each = np.zeros((len(networks), grid.inputs + grid.nodes), bool), np.arange(len(networks))
    found[each[:, None], networks["outputs"]] = True
    for start in range(0, grid.nodes, grid.rows)[::-1]:
        network, row = found[:, grid.inputs + start :][:, : grid.rows].nonzero()
        found[network[:, None], networks["connections"][network, start + row]] = True
    return found


def active(grid: Grid, networks: Networks) -> Bools:
    """(n, nodes): which nodes reach an output. Only those are computed."""
    return reached(grid, networks)[:, grid.inputs :]


def depths(grid: Grid, networks: Networks) -> Ints:
    """(n,): the nodes on the longest path from an input to an output."""
    found, each = np.zeros((len(networks), grid.inputs + grid.nodes), np.int64), np.arange(len(networks))
    for start in range(0, grid.nodes, grid.rows):
        sources = networks["connections"][:, start : start + grid.rows]
        found[:, grid.inputs + start :][:, : grid.rows] = 1 + found[each[:, None, None], sources].max(axis=2)
    return found[each[:, None], networks["outputs"]].max(axis=1)


def describe(grid: Grid, networks: Networks, *, softmax: bool) -> Dcgpann:
    """The first network's active nodes."""
    network, nodes = networks[0], np.flatnonzero(active(grid, networks[:1]))
    addresses = np.arange(grid.inputs + grid.nodes)
    addresses[grid.inputs + nodes] = grid.inputs + np.arange(len(nodes))
    return Dcgpann(
        inputs=grid.inputs,
        functions=[FUNCTIONS[function] for function in network["functions"][nodes]],
        connections=addresses[network["connections"][nodes]].tolist(),
        weights=network["weights"][nodes].tolist(),
        biases=network["biases"][nodes].tolist(),
        outputs=addresses[network["outputs"]].tolist(),
        softmax=softmax,
    )


def unpack(grid: Grid, data: bytes, *, field: str = "networks") -> Networks:
    """The reverse of `tobytes`. The kernels check no address, so every gene is checked here."""
    if not data or len(data) % record(grid).itemsize:
        raise Refusal(f"each network of this grid takes {record(grid).itemsize:,} bytes", field=field)
    networks = np.frombuffer(data, record(grid))
    ranks, outputs = _ranks(grid, networks), networks["outputs"]
    if not (
        (networks["functions"] < len(FUNCTIONS)).all()
        and ((ranks < _choices(grid)) & (_sources(grid, ranks) == networks["connections"])).all()
        and ((outputs >= grid.inputs) & (outputs < grid.inputs + grid.nodes)).all()
    ):
        raise Refusal("a gene has a value that this grid does not allow", field=field)
    if not (np.isfinite(networks["weights"]).all() and np.isfinite(networks["biases"]).all()):
        raise Refusal("a weight or bias is not finite", field=field)
    return networks


def _too_far(grid: Grid) -> Ints:
    """(nodes, 1): how many of the first nodes are out of each node's reach."""
    return np.maximum(np.arange(grid.nodes)[:, None] // grid.rows - grid.levels_back, 0) * grid.rows


def _choices(grid: Grid) -> Ints:
    """(nodes, 1): how many sources each node has to choose from."""
    return grid.inputs + np.arange(grid.nodes)[:, None] // grid.rows * grid.rows - _too_far(grid)


def _sources(grid: Grid, ranks: Ints) -> Ints:
    """The addresses at these places among each node's choices."""
    return ranks + (ranks >= grid.inputs) * _too_far(grid)


def _ranks(grid: Grid, networks: Networks) -> Ints:
    addresses = networks["connections"]
    return np.maximum(addresses - (addresses >= grid.inputs) * _too_far(grid), 0)
