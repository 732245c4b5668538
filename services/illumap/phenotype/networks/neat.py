"""neat-python's export as a graph, with its own definitions of the functions."""

from graphlib import CycleError, TopologicalSorter

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.networks import Neat, NeatNode
from illumap.errors import Refusal
from illumap.mlp import ACTIVATIONS
from illumap.phenotype.networks.graphs import Function, Graph, Rule

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _steep(z: Floats) -> Floats:
    return np.clip(5 * z, -60, 60)


FUNCTIONS: dict[str, Function] = {
    **{name: ACTIVATIONS[name] for name in ("identity", "relu", "elu")},
    "sigmoid": lambda z: ACTIVATIONS["sigmoid"](_steep(z)),
    "tanh": lambda z: np.tanh(2.5 * z),
    "sin": lambda z: np.sin(_steep(z)),
    "gauss": lambda z: np.exp(-5 * np.clip(z, -3.4, 3.4) ** 2),
    "lelu": lambda z: np.maximum(z, 0.005 * z),
    "selu": lambda z: SELU_SCALE * np.where(z > 0, z, SELU_ALPHA * np.expm1(z)),
    "softplus": lambda z: 0.2 * ACTIVATIONS["softplus"](_steep(z)),
    "clamped": lambda z: np.clip(z, -1, 1),
    "inv": lambda z: np.where(z == 0, 0, 1 / z),
    "log": lambda z: np.log(np.maximum(z, 1e-7)),
    "exp": lambda z: np.exp(np.clip(z, -60, 60)),
    "abs": np.abs,
    "hat": lambda z: np.maximum(1 - np.abs(z), 0),
    "square": np.square,
    "cube": lambda z: z * z * z,
}
AGGREGATIONS: dict[str, Function] = {
    "product": lambda terms: np.prod(terms, axis=1),
    "max": lambda terms: np.max(terms, axis=1),
    "min": lambda terms: np.min(terms, axis=1),
    "mean": lambda terms: np.mean(terms, axis=1),
    "median": lambda terms: np.median(terms, axis=1),
    "maxabs": lambda terms: np.take_along_axis(terms, np.abs(terms).argmax(axis=1, keepdims=True), axis=1)[:, 0],
}
# The export leaves out a node that is never computed, and neat-python reads it as 0.
SILENT = NeatNode(id=0, activation="identity", aggregation="sum", bias=0)


def graph_of(network: Neat) -> Graph:
    inputs, outputs = network.topology.input_keys, network.topology.output_keys
    recurrent = network.network_type == "recurrent"
    addresses = {key: i for i, key in enumerate(inputs)}
    nodes = {node.id: node for node in network.nodes}
    if len(addresses) < len(inputs) or len(nodes) < len(network.nodes):
        raise Refusal("two nodes have the same id; export the network again")
    nodes = {key: node for key, node in nodes.items() if key not in addresses}
    sources: dict[int, list[int]] = {key: [] for key in (*nodes, *outputs) if key not in addresses}
    weights: dict[int, list[float]] = {key: [] for key in nodes}
    for link in network.connections:
        if not link.enabled:
            continue
        if recurrent and link.source not in addresses:
            sources.setdefault(link.source, [])
        if link.to not in nodes or not (link.source in sources or link.source in addresses):
            raise Refusal(f"the connection from {link.source} to {link.to} has an end that is not among the nodes")
        sources[link.to].append(link.source)
        weights[link.to].append(link.weight)
    addresses |= {key: len(inputs) + i for i, key in enumerate(sources)}
    computed = [(nodes.get(key, SILENT), bool(read)) for key, read in sources.items()]
    return Graph(
        rules=[Rule(FUNCTIONS[n.activation], AGGREGATIONS.get(n.aggregation) if fed else None) for n, fed in computed],
        sources=[[addresses[key] for key in read] for read in sources.values()],
        weights=[weights.get(key, []) for key in sources],
        # The product of nothing is 1, and every other aggregation of nothing is 0.
        biases=[n.bias + n.response * (n.aggregation == "product" and not fed) for n, fed in computed],
        responses=[n.response for n, _ in computed],
        depths=[0] * len(sources) if recurrent else _depths(sources),
        outputs=[addresses[key] for key in outputs],
    )


def _depths(sources: dict[int, list[int]]) -> list[int]:
    depths: dict[int, int] = {}
    try:
        for key in TopologicalSorter(sources).static_order():
            depths[key] = 1 + max(map(depths.__getitem__, sources.get(key, ())), default=0)
    except CycleError as error:
        cycle = " → ".join(map(str, error.args[1][:12]))
        raise Refusal(f"a feedforward network may have no cycle, but has {cycle}; export it as recurrent") from None
    return [depths[key] for key in sources]
