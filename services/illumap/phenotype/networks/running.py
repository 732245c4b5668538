"""The phenotypes of a list of networks of any kinds."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from illumap import mlp
from illumap.arrays import Floats, Ints
from illumap.contracts.base import MAX_MAGNITUDE
from illumap.contracts.networks import Computed, Dcgpann, Mlp, Network, Onnx, Population
from illumap.contracts.phenotypes import MAX_VALUES
from illumap.errors import Refusal
from illumap.phenotype.networks import dcgpann, graphs, neat, onnx
from illumap.phenotype.networks.probes import Probes

Meanwhile = Callable[[], None]


class Shape(NamedTuple):
    inputs: int
    outputs: int
    weights: int
    group: Hashable
    """What it shares with the networks that can run with it."""
    members: int = 1


class Plan(NamedTuple):
    networks: Sequence[Network]
    probes: Probes
    shapes: list[Shape | None]
    """An ONNX file's is known only once it has run."""
    order: Ints | None
    """If the networks have `places`: for each phenotype, which of their members gives it."""

    @classmethod
    def of(cls, networks: Sequence[Network], probes: Probes) -> "Plan":
        """Refuses what can be refused before any network runs."""
        rows, texts = probes.rows, list(probes.header.categories)
        plan = cls(networks, probes, [_shape(network, rows) for network in networks], _order(networks))
        for i, shape in enumerate(plan.shapes):
            if shape and not shape.outputs:
                fault = f"its values don't divide into as many outputs for each of {len(rows)} probes"
                raise Refusal(fault, field=f"networks.{i}")
            if shape and texts and networks[i].kind != "phenotype":
                fault = f"the probes' column {texts[0]!r} holds text, and this network takes numbers; ignore the column"
                raise Refusal(fault, field=f"networks.{i}")
            if shape and shape.inputs != rows.shape[1]:
                fault = f"this network takes {shape.inputs} inputs, but a probe has {rows.shape[1]}"
                raise Refusal(fault, field=f"networks.{i}")
        plan.check_outputs({i: shape.outputs for i, shape in enumerate(plan.shapes) if shape})
        return plan

    @property
    def work(self) -> int:
        return len(self.probes.rows) * sum(shape.weights for shape in self.shapes if shape)

    @property
    def members(self) -> list[int]:
        return [shape.members if shape else 1 for shape in self.shapes]

    def check_outputs(self, outputs: dict[int, int]) -> None:
        """That these networks' counts agree, and that their phenotypes aren't too many."""
        first, expected = next(iter(outputs.items()), (0, 1))
        for i, count in outputs.items():
            if count != expected:
                fault = f"this network has {count} outputs but network {first} has {expected}, so they don't compare"
                raise Refusal(fault, field=f"networks.{i}")
        if (values := sum(self.members) * len(self.probes.rows) * expected) > MAX_VALUES:
            raise Refusal(f"these phenotypes have {values:,} values, and {MAX_VALUES:,} is the limit; split the batch")

    def run(self, meanwhile: Meanwhile = lambda: None) -> Floats:
        """(networks, probes x outputs). `meanwhile` is called often, and may raise."""
        groups = defaultdict(list)
        for i, shape in enumerate(self.shapes):
            groups[shape.group if shape else i].append(i)
        ends, phenotypes, first = np.cumsum(self.members), None, {}
        for group in groups.values():
            meanwhile()
            outputs = _run({i: self.networks[i] for i in group}, self.probes, meanwhile)
            if phenotypes is None:
                self.check_outputs(first := {group[0]: outputs.shape[2]})
                phenotypes = outputs if len(groups) == 1 else np.empty((ends[-1], *outputs.shape[1:]))
            elif outputs.shape[1:] != phenotypes.shape[1:]:
                self.check_outputs(first | {group[0]: outputs.shape[2]})
            if phenotypes is not outputs:
                rows = ends[group] - 1 if len(group) > 1 else slice(ends[group[0]] - len(outputs), ends[group[0]])
                phenotypes[rows] = outputs
        assert phenotypes is not None
        phenotypes = phenotypes if self.order is None else phenotypes[self.order]
        self._check_finite(phenotypes)
        return phenotypes.reshape(len(phenotypes), -1)

    def _check_finite(self, phenotypes: Floats) -> None:
        if phenotypes.min() >= -MAX_MAGNITUDE and phenotypes.max() <= MAX_MAGNITUDE:
            return
        row, probe, output = np.unravel_index((abs(phenotypes) <= MAX_MAGNITUDE).argmin(), phenotypes.shape)
        members = self.members if self.order is None else [1] * len(phenotypes)
        i = int(np.searchsorted(np.cumsum(members), row, side="right"))
        member = f" of member {row - sum(members[:i])}" * (members[i] > 1)
        raise Refusal(
            f"output {output}{member} is {phenotypes[row, probe, output]:g} on probe {probe}, but must be finite "
            f"and within ±{MAX_MAGNITUDE:g}; check the weights, and the probes' range",
            field=f"networks.{i}",
        )


def sample(networks: Sequence[Network], probes: Floats) -> Floats:
    """(networks, probes x outputs) from probes (probes, inputs)."""
    return Plan.of(networks, Probes(probes)).run()


def stacked(networks: Sequence[Mlp]) -> list[mlp.Layers]:
    """Networks of one shape."""
    stacks = []
    for layers in zip(*(network.layers for network in networks), strict=True):
        shape = len(layers), len(layers[0].weights)
        weights = np.fromiter(chain.from_iterable(row for layer in layers for row in layer.weights), float)
        bias = np.fromiter(chain.from_iterable(layer.bias or [0.0] * shape[1] for layer in layers), float)
        stacks.append(mlp.Layers(weights.reshape(*shape, -1), bias.reshape(shape), layers[0].activation))
    return stacks


def _order(networks: Sequence[Network]) -> Ints | None:
    given = [network.places for network in networks if network.kind == "population" and network.places]
    if not given:
        return None
    places = np.concatenate(given)
    order = places.argsort()
    if len(given) < len(networks) or (places[order] != np.arange(len(places))).any():
        raise Refusal("give places for all of them or for none, and each from 0 on just once", field="networks")
    return order


def _shape(network: Network, probes: Floats) -> Shape | None:
    if network.kind == "mlp":
        sizes = tuple([(len(layer.weights), len(layer.weights[0]), layer.activation) for layer in network.layers])
        return Shape(sizes[0][1], sizes[-1][0], sum([gives * takes for gives, takes, _ in sizes]), sizes)
    if network.kind == "population":
        shapes = [stack.weights.shape for stack in network.layers]
        return Shape(shapes[0][2], shapes[-1][1], sum(map(math.prod, shapes)), object(), members=shapes[0][0])
    if network.kind == "dcgpann":
        weights = sum(map(len, network.weights))
        return Shape(network.inputs, len(network.outputs), weights, (network.kind, network.softmax))
    if network.kind == "neat":
        keys = network.topology
        return Shape(len(keys.input_keys), len(keys.output_keys), len(network.connections), network.network_type)
    if network.kind == "phenotype":
        return Shape(probes.shape[1], network.outputs(len(probes)), 0, network.kind)
    return None


def _run(group: dict[int, Any], given: Probes, meanwhile: Meanwhile) -> Floats:
    """(networks, probes, outputs)"""
    (place, first), probes = next(iter(group.items())), given.rows
    match first:
        case Computed():
            return np.array([network.values.reshape(len(probes), -1) for network in group.values()])
        case Mlp():
            return mlp.forward(stacked(list(group.values())), probes, meanwhile=meanwhile)
        case Population(layers=stacks):
            layers = [
                mlp.Layers(s.weights, np.zeros(s.weights.shape[:2]) if s.bias is None else s.bias, s.activation)
                for s in stacks
            ]
            return mlp.forward(layers, probes, meanwhile=meanwhile)
        case Onnx():
            with _about(place):
                return onnx.run(first, given)[None]
        case Dcgpann():
            wired = [dcgpann.graph_of(network) for network in group.values()]
            outputs = graphs.forward(wired, probes, recurrent=False, meanwhile=meanwhile)
            with np.errstate(all="ignore"):
                return mlp.ACTIVATIONS["softmax"](outputs.mT).mT if first.softmax else outputs
    wired = []
    for i, network in group.items():
        with _about(i):
            wired.append(neat.graph_of(network))
    return graphs.forward(wired, probes, recurrent=first.network_type == "recurrent", meanwhile=meanwhile)


@contextmanager
def _about(network: int) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.detail, field=f"networks.{network}") from None
