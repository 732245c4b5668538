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
    moved = {address: address for address in needed} | {inputs + node: inputs + i for i, node in enumerate(active)}
    sources = [[moved[address] for address in connections[node]] for node in active]
    depths = [0] * inputs
    for read in sources:
        depths.append(1 + max(map(depths.__getitem__, read), default=0))
    return Graph(
        rules=[RULES[network.functions[node]] for node in active],
        sources=sources,
        weights=[network.weights[node] for node in active],
        biases=[network.biases[node] for node in active],
        responses=[1.0] * len(active),
        depths=depths[inputs:],
        outputs=[moved[address] for address in network.outputs],
    )
