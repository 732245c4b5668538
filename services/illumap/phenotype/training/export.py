"""A network as an ONNX model that takes a table's own columns and answers in the target's own terms."""

from collections.abc import Callable
from itertools import count, groupby, product
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from illumap.contracts.evolution import Category, Encoding, Numbers
from illumap.contracts.networks import Dcgpann
from illumap.phenotype.training.reading import CLIP

# Old enough for any runtime in use.
OPSETS = {"": 15, "ai.onnx.ml": 2}
IR_VERSION = 8
OPERATORS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "elu": "Elu", "sum": "Identity"}
CASES: list[Callable[[str], str]] = [str, str.lower, str.upper, str.capitalize, str.title]
PADS = ("", " ", "  ")


class _Graph:
    def __init__(self, columns: list[str]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._taken, self._serial = set(columns), count()

    def __call__(self, operator: str, *inputs: Any, named: str | None = None, **attributes: Any) -> str:
        """The name of the operator's output. An input is a name, or a constant array."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = self._fresh(named)
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(array), name := self._fresh(None)))
        return name

    def _fresh(self, name: str | None) -> str:
        name = name or f"t{next(self._serial)}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def as_onnx(encoding: Encoding, network: Dcgpann) -> bytes:
    """Each column is an input of shape (rows,): doubles, with NaN where missing, or strings."""
    graph, tensor = _Graph([column.name for column in encoding.columns]), helper.make_tensor_value_info
    encoded = [_encoded(graph, column) for column in encoding.columns]
    z = _forward(graph, network, graph("Concat", *encoded, axis=1))
    if encoding.classes:
        label = graph("ArgMax", z, axis=1, keepdims=0)
        label = graph("Gather", np.array(encoding.classes, dtype=object), label, named="prediction")
        shares = graph("Softmax", z, axis=1, named="probabilities")
        outputs = [
            tensor(label, TensorProto.STRING, ["rows"]),
            tensor(shares, TensorProto.FLOAT, ["rows", encoding.outputs]),
        ]
    else:
        scaled = graph("Mul", graph("Cast", graph("Squeeze", z, [1]), to=TensorProto.DOUBLE), float(encoding.scale))
        value = graph("Add", scaled, float(encoding.centre), named="prediction")
        outputs = [tensor(value, TensorProto.DOUBLE, ["rows"])]
    inputs = [
        tensor(column.name, TensorProto.STRING if isinstance(column, Category) else TensorProto.DOUBLE, ["rows"])
        for column in encoding.columns
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "network", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="illumap",
    )
    helper.set_model_props(model, {"encoding": encoding.model_dump_json()})
    return model.SerializeToString()


def _encoded(graph: _Graph, column: Numbers | Category) -> str:
    """(rows, the column's width)"""
    cells = graph("Unsqueeze", column.name, [1])
    if isinstance(column, Category):
        index = _spellings(column)
        keys: dict[str, Any] = {"keys_strings": list(index), "values_int64s": list(index.values()), "default_int64": -1}
        choices = graph("LabelEncoder", cells, domain="ai.onnx.ml", **keys)
        return graph("Cast", graph("Equal", choices, np.arange(column.width)), to=TensorProto.FLOAT)
    # In double precision until it is centred, since a column such as a time may vary only in its last digits.
    scaled = graph("Mul", graph("Sub", cells, float(column.centre)), float(column.factor))
    scaled = graph("Cast", scaled, to=TensorProto.FLOAT)
    missing = graph("IsNaN", scaled)
    filled = graph("Where", missing, np.float32(0), graph("Clip", scaled, np.float32(-CLIP), np.float32(CLIP)))
    return graph("Concat", filled, graph("Cast", missing, to=TensorProto.FLOAT), axis=1) if column.flagged else filled


def _spellings(column: Category) -> dict[str, int]:
    """Reading a table ignores case and the spaces around a cell. These opsets can't strip, so the forms are listed."""
    forms = product(column.index.items(), CASES, PADS, PADS)
    return {before + case(text) + after: i for (text, i), case, before, after in forms} | column.index


def _forward(graph: _Graph, network: Dcgpann, values: str) -> str:
    """One product for the nodes of each depth and function, whose values then join those so far."""
    depths, places = [0] * network.inputs, {i: i for i in range(network.inputs)}
    for sources in network.connections:
        depths.append(1 + max(depths[source] for source in sources))
    ranked = sorted(zip(depths[network.inputs :], network.functions, count()))
    for (_, function), group in groupby(ranked, key=lambda node: node[:2]):
        nodes = [node for *_, node in group]
        weights = np.zeros((len(places), len(nodes)), np.float32)
        for column, node in zip(weights.T, nodes, strict=True):
            np.add.at(column, [places[source] for source in network.connections[node]], network.weights[node])
        z = graph("Gemm", values, weights, np.array(network.biases, np.float32)[nodes])
        if function == "isru":
            z = graph("Div", z, graph("Sqrt", graph("Add", graph("Mul", z, z), np.float32(1))))
        else:
            z = graph(OPERATORS[function], z)
        values = graph("Concat", values, z, axis=1)
        places |= {network.inputs + node: len(places) + i for i, node in enumerate(nodes)}
    return graph("Gather", values, np.array([places[output] for output in network.outputs]), axis=1)
