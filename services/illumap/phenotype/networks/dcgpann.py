"""A dCGPANN as a graph."""

from typing import get_args

from illumap.contracts.networks import Dcgpann, Function
from illumap.mlp import ACTIVATIONS
from illumap.phenotype.networks.graphs import Graph, Rule

RULES = {name: Rule(ACTIVATIONS[name]) for name in get_args(Function)}


def graph_of(network: Dcgpann) -> Graph:
    """Its active nodes alone."""
    inputs, connections = network.inputs, network.connections
    needed = set(network.outputs)
    for node in reversed(range(len(connections))):
        if inputs + node in needed:
            needed.update(connections[node])
    active = sorted(address - inputs for address in needed if address >= inputs)
    moved, depths = {address: address for address in needed}, dict.fromkeys(needed, 0)
    for i, node in enumerate(active):
        moved[inputs + node] = inputs + i
        depths[inputs + node] = 1 + max(map(depths.__getitem__, connections[node]), default=0)
    return Graph(
        rules=[RULES[network.functions[node]] for node in active],
        sources=[[moved[address] for address in connections[node]] for node in active],
        weights=[network.weights[node] for node in active],
        biases=[network.biases[node] for node in active],
        responses=[1.0] * len(active),
        depths=[depths[inputs + node] for node in active],
        outputs=[moved[address] for address in network.outputs],
    )
