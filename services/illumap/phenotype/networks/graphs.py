"""Networks of any wiring, run together.

The nodes of all networks that have one depth and one function make a stage: a sparse product, then the function.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from illumap.arrays import Floats, Ints

HELD = 2**18  # so many node values are held at a time
FEWEST_ROWS = 32  # of the probes at a time, below which the products are slow

Function = Callable[[Floats], Floats]


class Rule(NamedTuple):
    """What a node does with its weighted sources."""

    activation: Function
    aggregation: Function | None = None
    """From (nodes, sources, probes) to (nodes, probes). By default the sum."""


class Graph(NamedTuple):
    """A node computes activation(bias + response x aggregation). The inputs have the first addresses."""

    rules: Sequence[Rule]
    sources: Sequence[Sequence[int]]
    weights: Sequence[Sequence[float]]
    biases: Sequence[float]
    responses: Sequence[float]
    depths: Sequence[int]
    """A node reads shallower ones only, unless the network is recurrent."""
    outputs: Sequence[int]


class Stage(NamedTuple):
    addresses: slice
    rule: Rule
    links: csr_array
    biases: Floats
    responses: Floats

    def __call__(self, values: Floats) -> Floats:
        if self.rule.aggregation is None:
            total = self.links @ values
        else:
            weighted = self.links.data[:, None] * values[self.links.indices]
            total = self.rule.aggregation(weighted.reshape(len(self.biases), -1, values.shape[1]))
        total *= self.responses
        total += self.biases
        return self.rule.activation(total)


@np.errstate(all="ignore")
def forward(graphs: Sequence[Graph], probes: Floats, *, recurrent: bool, meanwhile: Callable[[], None]) -> Floats:
    """(n, probes, outputs). In a recurrent network every node reads what the probe before has left."""
    result = np.empty((len(graphs), len(probes), len(graphs[0].outputs)))
    inputs, fewest = probes.shape[1], 1 if recurrent else min(len(probes), FEWEST_ROWS)
    for some in _batches(graphs, HELD // fewest):
        stages, outputs, size = _joined(graphs[some], inputs)
        held = size + sum(stage.links.nnz for stage in stages if stage.rule.aggregation)
        parts = len(probes) // (1 if recurrent else max(HELD // held, fewest))
        rows = math.ceil(len(probes) / max(parts, 1))
        values = np.zeros((size, rows))
        for first in range(0, len(probes), rows):
            meanwhile()
            part = probes[first : first + rows].T
            values[:inputs, : part.shape[1]] = part
            read = values.copy() if recurrent else values
            for stage in stages:
                values[stage.addresses] = stage(read)
            result[some, first : first + rows] = values[outputs, : part.shape[1]].transpose(0, 2, 1)
    return result


def _batches(graphs: Sequence[Graph], nodes: int) -> Iterator[slice]:
    ends = np.cumsum([len(graph.rules) + len(graph.outputs) for graph in graphs]) // nodes
    cuts = [0, *np.flatnonzero(np.diff(ends)) + 1, len(graphs)]
    return (slice(start, stop) for start, stop in pairwise(cuts))


def _joined(graphs: Sequence[Graph], inputs: int) -> tuple[list[Stage], Ints, int]:
    """The stages of one network that holds them all, each one's output addresses in it, and its count of addresses."""
    rules, sources, weights, biases, responses, depths, outputs = (
        list(chain.from_iterable(field)) for field in zip(*graphs, strict=True)
    )
    numbers = {rule: i for i, rule in enumerate(dict.fromkeys(rules))}
    counts = np.fromiter(map(len, sources), int, len(rules))
    codes = np.fromiter(map(numbers.__getitem__, rules), int, len(rules))
    is_sum = np.array([rule.aggregation is None for rule in numbers], dtype=bool)[codes]
    keys = np.array([np.where(is_sum, 0, counts), codes, depths], dtype=int)
    order = np.lexsort(keys)
    size = inputs + len(rules)
    moved = np.concatenate([np.arange(inputs), inputs + np.argsort(order)])

    sizes = np.array([len(graph.rules) for graph in graphs])
    offsets = np.cumsum(sizes) - sizes

    def placed(addresses: Ints, offset: Ints) -> Ints:
        return moved[np.where(addresses < inputs, addresses, addresses + offset)]

    read = placed(np.fromiter(chain.from_iterable(sources), int), offsets.repeat(sizes).repeat(counts))
    starts = np.concatenate([[0], np.cumsum(counts)])
    links = csr_array((np.fromiter(chain.from_iterable(weights), float), read, starts), (len(rules), size))[order]
    bias, response = (np.array(each, dtype=float)[order, None] for each in (biases, responses))
    cuts = [*np.flatnonzero(np.diff(keys[:, order], prepend=-1).any(axis=0)), len(rules)]
    stages = [
        Stage(slice(inputs + a, inputs + b), rules[order[a]], links[a:b], bias[a:b], response[a:b])
        for a, b in pairwise(cuts)
    ]
    return stages, placed(np.reshape(outputs, (len(graphs), -1)), offsets[:, None]), size
