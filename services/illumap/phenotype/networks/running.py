"""The phenotypes of a list of networks of any kinds."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from illumap import mlp
from illumap.arrays import Floats
from illumap.contracts.networks import Computed, Dcgpann, Mlp, Neat, Network
from illumap.errors import Refusal
from illumap.phenotype.networks import dcgpann, graphs, neat


def sample(networks: Sequence[Network], probes: Floats) -> Floats:
    """(networks, probes x outputs) from probes (probes, inputs)."""
    groups = defaultdict(list)
    outputs = 0
    for i, network in enumerate(networks):
        with _about(i):
            takes, gives, group = _signature(network, probes)
            if takes != probes.shape[1]:
                raise Refusal(f"this network takes {takes} inputs, but a probe has {probes.shape[1]}")
            if gives != (outputs := outputs or gives):
                raise Refusal(f"this network has {gives} outputs and those before it {outputs}, so they don't compare")
        groups[group].append(i)
    phenotypes = np.empty((len(networks), len(probes) * outputs))
    for members in groups.values():
        phenotypes[members] = _run({i: networks[i] for i in members}, probes).reshape(len(members), -1)
    if not np.isfinite(phenotypes).all():
        i, value = np.argwhere(~np.isfinite(phenotypes))[0]
        where = f"output {value % outputs} is {phenotypes[i, value]} on probe {value // outputs}"
        raise Refusal(f"{where}, and must be finite; scale the weights or the probes down", field=f"networks.{i}")
    return phenotypes


def _signature(network: Network, probes: Floats) -> tuple[int, int, Hashable]:
    """Its counts of inputs and outputs, and what it shares with those that can run with it."""
    match network:
        case Mlp(layers=layers):
            shape = tuple((len(layer.weights), layer.activation) for layer in layers)
            return len(layers[0].weights[0]), len(layers[-1].weights), shape
        case Dcgpann():
            return network.inputs, len(network.outputs), network.softmax
        case Neat(topology=topology):
            return len(topology.input_keys), len(topology.output_keys), network.network_type
        case Computed(values=values):
            if len(values) % len(probes):
                raise Refusal(f"{len(values)} values are not as many outputs for each of {len(probes)} probes")
            return probes.shape[1], len(values) // len(probes), network.kind
    raise Refusal("ONNX is not sampled yet")


def _run(members: dict[int, Any], probes: Floats) -> Floats:
    first = next(iter(members.values()))
    if isinstance(first, Computed):
        return np.array([network.values for network in members.values()])
    if isinstance(first, Mlp):
        return mlp.forward(stacked(list(members.values())), probes)
    wired = []
    for i, network in members.items():
        with _about(i):
            wired.append(neat.graph_of(network) if isinstance(network, Neat) else dcgpann.graph_of(network))
    if isinstance(first, Neat):
        return graphs.forward(wired, probes, recurrent=first.network_type == "recurrent")
    outputs = graphs.forward(wired, probes)
    return mlp.ACTIVATIONS["softmax"](outputs.mT).mT if first.softmax else outputs


def stacked(networks: Sequence[Mlp]) -> list[mlp.Layers]:
    """Networks of one shape."""
    stacks = []
    for layers in zip(*(network.layers for network in networks), strict=True):
        shape = len(layers), len(layers[0].weights)
        weights = np.fromiter(chain.from_iterable(row for layer in layers for row in layer.weights), float)
        bias = np.fromiter(chain.from_iterable(layer.bias or [0.0] * shape[1] for layer in layers), float)
        stacks.append(mlp.Layers(weights.reshape(*shape, -1), bias.reshape(shape), layers[0].activation))
    return stacks


@contextmanager
def _about(network: int) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.detail, field=f"networks.{network}") from None
