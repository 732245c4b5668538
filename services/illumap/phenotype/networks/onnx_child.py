"""The child process that checks an ONNX file and runs it."""

import math
from collections.abc import Container, Iterator
from functools import cache
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf import message as protobuf  # type: ignore[import-untyped]
from onnx import helper

from illumap.arrays import Floats, pack, unpack
from illumap.contracts.phenotypes import MAX_VALUES, Header
from illumap.errors import Refusal
from illumap.isolation import Message, serve
from illumap.tabular import matcher

DOMAINS = ("", "ai.onnx", "ai.onnx.ml")  # others have operators that read files
FLOATS = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
IR_VERSION = 10  # later ones add only types, which onnxruntime refuses by themselves where it lacks them
BATCH = 1024


def run(request: dict[str, Any], data: bytes) -> Message:
    model, probes = _checked(data[: request["size"]]), unpack(data[request["size"] :], columns=request["inputs"])
    try:
        outputs = _outputs(_session(_restamped(model)), probes, Header(**request["header"]), request["output"])
    except Refusal:
        raise
    except Exception as error:  # onnxruntime's errors share no other base
        raise Refusal(f"onnxruntime can't run this on these probes: {' '.join(str(error).split())[:400]}") from None
    return {"outputs": outputs.shape[1]}, pack(outputs)


def _checked(data: bytes) -> Any:
    try:
        model = onnx.ModelProto.FromString(data)
    except protobuf.DecodeError:
        model = onnx.ModelProto()
    if not model.graph.output:
        raise Refusal("this is not an ONNX model, or it is cut short; export it again")
    if model.functions:
        raise Refusal("local functions are not run; expand them with onnx.inliner.inline_local_functions")
    for node in model.graph.node:
        if any(attribute.HasField("g") or attribute.graphs for attribute in node.attribute):
            raise Refusal(f"control flow ({node.op_type[:80]}) is not run; send the phenotype that you compute with it")
        if node.domain not in DOMAINS:
            raise Refusal(f"{node.op_type[:80]} is from {node.domain[:80]!r}; export with ONNX's standard operators")
    if any(tensor.external_data or tensor.data_location == tensor.EXTERNAL for tensor in _tensors(model)):
        raise Refusal(
            "its weights lie in another file; export it with torch.onnx.export(..., external_data=False), "
            "or give its path to the Python client, which puts them inside"
        )
    return model


def _tensors(message: protobuf.Message) -> Iterator[Any]:
    """Wherever they are: initializers, attributes, sparse tensors."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, protobuf.Message) else value:
                yield from _tensors(part)


def _restamped(model: Any) -> Any:
    """onnx stamps its newest versions on a file, and onnxruntime learns them later."""
    model.ir_version = min(model.ir_version, IR_VERSION)
    for opset in model.opset_import:
        if opset.domain in DOMAINS[:2] and opset.version > _newest_opset():
            kinds = {node.op_type for node in model.graph.node if node.domain in DOMAINS[:2]}
            if any(onnx.defs.get_schema(kind, opset.version).since_version > _newest_opset() for kind in kinds):
                return _lowered(model)
            opset.version = _newest_opset()
    return model


def _lowered(model: Any) -> Any:
    try:
        return onnx.version_converter.convert_version(model, _newest_opset())
    except (RuntimeError, onnx.version_converter.ConvertError):
        raise Refusal(f"it has operators that onnxruntime lacks; export it with opset {_newest_opset()}") from None


@cache
def _newest_opset() -> int:
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "trial", [x], [y])
    version = onnx.defs.onnx_opset_version()
    while True:
        try:
            _session(helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", version)]))
        except onnxruntime.capi.onnxruntime_pybind11_state.Fail:
            version -= 1
        else:
            return version


def _session(model: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def _outputs(session: Any, probes: Floats, header: Header, output: str | None) -> Floats:
    inputs, output = session.get_inputs(), _chosen(session, output)
    names, choices, texts = header.names or [], header.categories, {}
    if named := _named(inputs, names):
        probes = probes[:, [names.index(name) for name in named.values()]]
        texts = {own: np.array(choices[name], object) for own, name in named.items() if name in choices}
    elif choices:
        raise Refusal(f"the probes' column {next(iter(choices))!r} holds text, but no input has its name")
    widths = _widths(inputs, probes.shape[1], texts)

    def typed(each: Any, values: Floats) -> Any:
        return texts[each.name][values.astype(int)] if each.name in texts else values.astype(FLOATS[each.type])

    batches, shapes = zip(*map(_layout, (each.shape for each in inputs), widths), strict=True)
    batch = max(batches)
    parts, rows = [], batch or BATCH
    for first in range(0, len(probes), rows):
        part = probes[first : first + rows]
        fed = np.resize(part, (batch, probes.shape[1])) if batch else part
        columns = zip(inputs, shapes, np.split(fed, np.cumsum(widths)[:-1], axis=1), strict=True)
        with np.errstate(over="ignore"):
            feed = {each.name: typed(each, own).reshape(shape) for each, shape, own in columns}
        values = session.run([output], feed)[0]
        if not values.size or (len(fed) > 1 and values.shape[:1] != (len(fed),)):
            raise Refusal(f"{len(fed)} probes give an output of the shape {values.shape}; it needs a row for each")
        if (width := values.size // len(fed)) * len(probes) > MAX_VALUES:
            raise Refusal(f"{width:,} outputs on {len(probes):,} probes are over {MAX_VALUES:,} values")
        parts.append(values.reshape(len(fed), width)[: len(part)])
    return np.concatenate(parts, dtype=float)


def _chosen(session: Any, output: str | None) -> str:
    outputs = {each.name: each.type for each in session.get_outputs() if each.type.startswith("tensor(")}
    numeric = [name for name, kind in outputs.items() if kind != "tensor(string)"]
    if output is not None and output in numeric:
        return output
    if output is None and len(best := [name for name in numeric if outputs[name] in FLOATS] or numeric) == 1:
        return best[0]
    raise Refusal(f"give `output` the name of one of its outputs of numbers: {[name[:80] for name in numeric[:10]]}")


def _named(inputs: list[Any], names: list[str]) -> dict[str, str]:
    """Each input's column, if there are several that take one value each and have the columns' names."""
    name_of = matcher(names)
    columns = {each.name: name for each in inputs if (name := name_of(each.name))}
    if not columns or any(_width(each) > 1 for each in inputs) or (len(inputs) == 1 and inputs[0].type in FLOATS):
        return {}
    if missing := [each.name[:80] for each in inputs if each.name not in columns]:
        raise Refusal(f"this network takes its inputs by name, and the probes have no column {missing[0]!r}")
    return columns


def _widths(inputs: list[Any], width: int, texts: Container[str]) -> list[int]:
    """Several inputs share a probe's numbers in their order."""
    for each in inputs:
        if not (each.type == "tensor(string)" if each.name in texts else each.type in FLOATS):
            given = "text" if each.name in texts else "floats; for text, make them from a table with that column"
            raise Refusal(f"the input {each.name[:80]!r} is a {each.type}, but the probes give it {given}")
    if len(inputs) == 1:
        return [width]
    if sum(widths := list(map(_width, inputs))) != width:
        raise Refusal(f"this network takes {sum(widths)} numbers in {len(inputs)} inputs, but a probe has {width}")
    return widths


def _width(each: Any) -> int:
    return math.prod(size for size in each.shape[1:] if isinstance(size, int))


def _layout(declared: list[Any], width: int) -> tuple[int, list[int]]:
    """How many probes the input must hold at a time, or 0 for any number, and the shape to give them."""
    shape = [size if isinstance(size, int) and size > 0 else -1 for size in declared] or [-1, width]
    if shape == [width]:
        return 1, shape
    inner, free = abs(math.prod(shape[1:])), shape[1:].count(-1)
    if free > 1 or width % inner or (not free and inner != width):
        raise Refusal(f"this network takes inputs of the shape {declared}, but a probe has {width}")
    return max(shape[0], 0), [shape[0], *(width // inner if size < 0 else size for size in shape[1:])]


if __name__ == "__main__":
    serve(run)
