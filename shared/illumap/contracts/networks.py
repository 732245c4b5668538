"""Networks as JSON: ours, neat-python's, and ONNX."""

import base64
import json
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Base64Bytes,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from illumap.contracts.base import Number, Request
from illumap.contracts.tensors import tensor

MAX_LAYERS = 1000
MAX_NODES = 100_000  # of a layer, a dCGPANN or a NEAT network
MAX_LINKS = 1_000_000  # of a dCGPANN or a NEAT network
MAX_ONNX_SECONDS = 60
MAX_ONNX_MEMORY = 2 * 2**30

PICKLES = {
    b"PK\x03\x04": "a zip of pickles, as torch.save and torch.export write",
    b"\x1f\x8b": "a compressed pickle, as a NEAT checkpoint is",
    **{bytes([0x80, protocol]): "a pickle" for protocol in range(2, 6)},
}

Function = Literal["sigmoid", "tanh", "relu", "elu", "isru", "sum"]
Activation = Literal[
    "identity", "linear", "sigmoid", "tanh", "relu", "leaky_relu", "elu", "isru", "gelu", "silu", "softplus", "softmax"
]
NeatActivation = Literal[
    "sigmoid", "tanh", "sin", "gauss", "relu", "elu", "lelu", "selu", "softplus", "identity", "clamped", "inv", "log",
    "exp", "abs", "hat", "square", "cube",
]  # fmt: skip
Aggregation = Literal["sum", "product", "max", "min", "maxabs", "median", "mean", "none"]

Numbers = Annotated[list[Number], Field(fail_fast=True)]
Addresses = Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], Field(fail_fast=True)]


def _check_chained(shapes: Sequence[tuple[int, int]]) -> None:
    for i, ((gives, _), (_, takes)) in enumerate(pairwise(shapes)):
        if takes != gives:
            raise ValueError(
                f"layer {i + 1} takes {takes} inputs but layer {i} gives {gives}; weights are outputs x inputs"
            )


class Layer(Request):
    weights: list[Numbers] = Field(
        min_length=1,
        max_length=MAX_NODES,
        fail_fast=True,
        description="A row for each output, with a weight for each input, as torch keeps them.",
    )
    bias: Numbers | None = None
    activation: Activation = "identity"

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(widths := set(map(len, self.weights))) > 1 or 0 in widths:
            raise ValueError(
                f"the rows of weights have {min(widths)} to {max(widths)} numbers; give one for each input"
            )
        if self.bias is not None and len(self.bias) != len(self.weights):
            raise ValueError(
                f"bias has {len(self.bias)} numbers but weights has {len(self.weights)} rows; "
                "both have one for each output, so weights are outputs x inputs"
            )
        return self


class Mlp(Request):
    kind: Literal["mlp"] = "mlp"
    layers: list[Layer] = Field(min_length=1, max_length=MAX_LAYERS, fail_fast=True)

    @model_validator(mode="after")
    def _is_chained(self) -> Self:
        _check_chained([(len(layer.weights), len(layer.weights[0])) for layer in self.layers])
        return self


class Stack(Request):
    """The same layer of several networks."""

    weights: Annotated[Any, *tensor(3, single=True)] = Field(description="networks x outputs x inputs")
    bias: Annotated[Any, *tensor(2, single=True)] | None = Field(None, description="networks x outputs")
    activation: Activation = "identity"

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.weights.shape[1] > MAX_NODES:
            raise ValueError(f"a layer may have {MAX_NODES:,} outputs at most")
        if self.bias is not None and self.bias.shape != self.weights.shape[:2]:
            raise ValueError(f"bias has the shape {self.bias.shape}, but the weights need {self.weights.shape[:2]}")
        return self


class Population(Request):
    """MLPs of one shape, which travel and run faster so. Each gives a phenotype, in its weights' precision."""

    kind: Literal["population"] = "population"
    layers: list[Stack] = Field(min_length=1, max_length=MAX_LAYERS, fail_fast=True)
    places: Addresses | None = Field(
        None, description="In a batch of populations that all have them: each member's place among the phenotypes."
    )

    @property
    def is_single(self) -> bool:
        return all(layer.weights.dtype == "float32" for layer in self.layers)

    @model_validator(mode="after")
    def _is_chained(self) -> Self:
        if len(counts := {len(layer.weights) for layer in self.layers}) > 1:
            raise ValueError(f"one layer has weights for {min(counts)} networks, and another for {max(counts)}")
        if self.places is not None and len(self.places) not in counts:
            raise ValueError(f"there are {len(self.places)} places for {min(counts)} networks; give one for each")
        _check_chained([layer.weights.shape[1:] for layer in self.layers])
        return self


class Dcgpann(Request):
    """Node i computes functions[i](biases[i] + Σ weights[i][k] x the value at connections[i][k]).

    The inputs have the addresses 0 to inputs - 1, and the nodes follow in order. Inactive nodes may be left out.
    """

    kind: Literal["dcgpann"] = "dcgpann"
    inputs: int = Field(ge=1, le=MAX_NODES)
    functions: list[Function] = Field(max_length=MAX_NODES, fail_fast=True)
    connections: list[Addresses] = Field(fail_fast=True)
    weights: list[Numbers] = Field(fail_fast=True)
    biases: Numbers
    outputs: Addresses = Field(min_length=1, max_length=MAX_NODES)
    softmax: bool = Field(False, description="Turn the outputs into probabilities.")

    @model_validator(mode="after")
    def _is_wired(self) -> Self:
        nodes = len(self.functions)
        for name in ("connections", "weights", "biases"):
            if (count := len(getattr(self, name))) != nodes:
                raise ValueError(f"there are {nodes} functions but {count} {name}; give one for each node")
        if sum(map(len, self.connections)) > MAX_LINKS:
            raise ValueError(f"a network may have {MAX_LINKS:,} connections at most")
        for i, (sources, weights) in enumerate(zip(self.connections, self.weights, strict=True)):
            if len(sources) != len(weights):
                raise ValueError(f"node {i} has {len(sources)} connections but {len(weights)} weights")
            if sources and max(sources) >= self.inputs + i:
                raise ValueError(
                    f"node {i}, at address {self.inputs + i}, reads address {max(sources)}; "
                    "a dCGPANN has no cycles, so a node reads only inputs and earlier nodes"
                )
        if max(self.outputs) >= self.inputs + nodes:
            raise ValueError(f"an output reads address {max(self.outputs)}, but the last is {self.inputs + nodes - 1}")
        return self


class _Exported(Request):
    model_config = ConfigDict(extra="ignore")


def _name(function: Any) -> Any:
    if not isinstance(function, dict):
        return function
    if function.get("custom"):
        raise ValueError("the export holds no code for a custom function; send the phenotype that you compute with it")
    return function.get("name")


class NeatNode(_Exported):
    id: int
    activation: Annotated[NeatActivation, BeforeValidator(_name)]
    aggregation: Annotated[Aggregation, BeforeValidator(_name)]
    bias: Number
    response: Number = 1


class NeatConnection(_Exported):
    model_config = ConfigDict(serialize_by_alias=True)

    source: int = Field(alias="from")
    to: int
    weight: Number
    enabled: bool = True


class NeatTopology(_Exported):
    input_keys: list[int] = Field(min_length=1, max_length=MAX_NODES, fail_fast=True)
    output_keys: list[int] = Field(min_length=1, max_length=MAX_NODES, fail_fast=True)


class Neat(_Exported):
    """What neat-python's `export_network_json` writes. It needs no `kind`."""

    kind: Literal["neat"] = "neat"
    network_type: Literal["feedforward", "recurrent"] = Field(
        description="A recurrent network starts at rest, and takes the probes in their order."
    )
    topology: NeatTopology
    nodes: list[NeatNode] = Field(max_length=MAX_NODES, fail_fast=True)
    connections: list[NeatConnection] = Field(max_length=MAX_LINKS, fail_fast=True)


def no_pickle(data: bytes) -> bytes:
    for start, what in PICKLES.items():
        if data.startswith(start):
            raise ValueError(
                f"this is {what}, and loading a pickle can run code; export a torch module with "
                "torch.onnx.export(..., external_data=False), or a NEAT network with neat.export.export_network_json"
            )
    return data


class Onnx(Request):
    kind: Literal["onnx"] = "onnx"
    data: Annotated[Base64Bytes, AfterValidator(no_pickle)] = Field(description="The .onnx file, in base64.")
    output: str | None = Field(None, max_length=200, description="The output to sample, if there are several.")


class Computed(Request):
    """A phenotype that you computed on the same probes."""

    kind: Literal["phenotype"] = "phenotype"
    values: Annotated[Any, *tensor(1, 2)] = Field(description="The outputs, probe by probe.")

    def outputs(self, probes: int) -> int:
        """0 if the values don't suit so many probes."""
        suits = len(self.values) == probes if self.values.ndim == 2 else len(self.values) % probes == 0
        return suits * self.values.size // probes


def is_json(name: str) -> bool:
    return name.lower().endswith(".json")


def network_in(name: str, data: bytes, output: str | None = None) -> Any:
    """The JSON of the network in a file. It is ONNX unless its name ends in .json."""
    if not is_json(name):
        return {"kind": "onnx", "data": base64.b64encode(data).decode(), "output": output}
    try:
        return json.loads(no_pickle(data))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name[:80]!r} is not JSON: {error}") from None


def _kind(network: Any) -> Any:
    if isinstance(network, dict):
        kind = network.get("kind", "neat" if "network_type" in network else None)
        return kind if isinstance(kind, str) else None
    return getattr(network, "kind", None)


Network = Annotated[
    Annotated[Mlp, Tag("mlp")]
    | Annotated[Population, Tag("population")]
    | Annotated[Dcgpann, Tag("dcgpann")]
    | Annotated[Neat, Tag("neat")]
    | Annotated[Onnx, Tag("onnx")]
    | Annotated[Computed, Tag("phenotype")],
    Discriminator(
        _kind,
        custom_error_type="kind",
        custom_error_message="give an object whose kind is mlp, population, dcgpann, neat, onnx or phenotype",
    ),
]
