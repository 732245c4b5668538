"""Networks as Python holds them, made into JSON."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from illumap.contracts.networks import Population, Stack, is_json, network_in, no_pickle
from illumap.contracts.tensors import packed
from illumap.errors import Refusal

PACKED_BYTES = 4000  # an MLP whose first layer is a larger array travels as bytes
MEMBERS = 8  # on average, from which populations travel faster than their networks one by one
SKLEARN_NAMES = {"logistic": "sigmoid"}


def described(networks: Iterable[Any], probes: Callable[[], Any]) -> list[Any]:
    """`probes` gives their rows, for the networks that run here."""
    is_module = hasattr(networks, "named_modules") and type(networks).__name__ != "ModuleList"
    if is_module or isinstance(networks, Mapping | str | bytes | BaseModel) or not isinstance(networks, Iterable):
        raise Refusal("give a list, even of one network", field="networks")
    networks, rows, found = list(networks), cache(probes), []
    if populations := _populations(networks):
        return populations
    for i, network in enumerate(networks):
        try:
            found.append(_json(network, rows))
        except (Refusal, ValueError, OSError) as error:
            raise Refusal(str(error), field=f"networks.{i}") from error
    return found


def packed_if_array(value: Any) -> Any:
    if not hasattr(value, "__array__"):
        return value
    import numpy as np

    array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    return packed(array) if array.dtype.kind in "biuf" and array.size and 0 < array.ndim <= 3 else array.tolist()


def _json(network: Any, probes: Callable[[], Any]) -> Any:
    if isinstance(network, Mapping):
        return _with_arrays(network)
    if hasattr(network, "named_modules"):
        return _computed(_modules().run(network, probes()), len(probes()))
    if isinstance(network, str) and network.lstrip().startswith("{"):
        return network_in(".json", network.encode())
    if isinstance(network, str | Path):
        return _file(Path(network))
    if isinstance(network, bytes):
        return network_in(".onnx", no_pickle(network))
    if isinstance(network, BaseModel):
        return network
    if hasattr(network, "model_proto"):  # what torch.onnx.export returns
        return _json(network.model_proto, probes)
    if hasattr(network, "SerializeToString"):
        return _json(network.SerializeToString(), probes)
    if hasattr(network, "coefs_"):
        names = [network.activation] * (len(network.coefs_) - 1) + [network.out_activation_]
        layers = [
            {"weights": weights.T, "bias": bias, "activation": SKLEARN_NAMES.get(name, name)}
            for weights, bias, name in zip(network.coefs_, network.intercepts_, names, strict=True)
        ]
        return _with_arrays({"kind": "mlp", "layers": layers})
    if hasattr(network, "node_evals"):
        from neat.export import export_network_json  # type: ignore[import-untyped]

        return _json(export_network_json(network), probes)
    if callable(network):
        return _computed(network(probes().copy()), len(probes()))
    raise Refusal(f"a {type(network).__name__} is no network; give JSON, ONNX, a torch module or a function")


def _with_arrays(network: Mapping[str, Any]) -> Any:
    match network:
        case {"kind": "phenotype", "values": values}:
            return {**network, "values": packed_if_array(values)}
        case {"kind": "onnx", "data": bytes() | Path() as data}:
            return {**network, "data": _json(data, list)["data"]}
        case {"kind": "population", "layers": list(layers)} if all(isinstance(layer, dict) for layer in layers):
            return {**network, "layers": [{k: packed_if_array(v) for k, v in layer.items()} for layer in layers]}
        case {"kind": "mlp", "layers": [{"weights": weights}, *_]} if getattr(weights, "nbytes", 0) > PACKED_BYTES:
            return (_populations([network]) or [network])[0]
    return network


def _populations(networks: list[Any]) -> list[Any] | None:
    """None unless they are sound MLPs, of few shapes that compare. The service then names any fault by its network."""
    groups: dict[tuple[Any, ...], dict[int, Any]] = defaultdict(dict)
    try:
        for place, network in enumerate(networks):
            if (layers := _layers(network)) is None:
                return None
            shape = [(len(layer["weights"]), layer.get("activation"), *layer) for layer in layers]
            groups[type(network) is dict, *shape][place] = layers
        if len(groups) > max(len(networks) // MEMBERS, 1):
            return None
        found = []
        for (are_json, *_), members in groups.items():
            places = list(members) if len(groups) > 1 else None
            found.append(Population(layers=_stacks(list(members.values()), are_json), places=places))
    except (AttributeError, KeyError, OverflowError, RuntimeError, TypeError, ValueError):
        return None
    ends = {(each.layers[0].weights.shape[2], each.layers[-1].weights.shape[1]) for each in found}
    return [each.model_dump(exclude_none=True) for each in found] if len(ends) == 1 else None


def _layers(network: Any) -> Any:
    if type(network) is dict:
        return network["layers"] if network.get("kind") == "mlp" and len(network) == 2 else None
    return _modules().layers_of(network) if hasattr(network, "named_modules") else None


def _stacks(members: list[Any], are_json: bool) -> list[Stack]:
    import numpy as np

    stack = partial(np.array, dtype=float) if are_json else _modules().stacked
    return [
        Stack(**first | {name: stack([layer[name] for layer in layers]) for name in first.keys() - {"activation"}})
        for first, layers in zip(members[0], zip(*members, strict=True), strict=True)
    ]


@cache
def _modules() -> Any:
    """It imports torch, which only those who have a module need."""
    from illumap.client import modules

    return modules


def _file(path: Path) -> Any:
    data = no_pickle(path.read_bytes())
    # A tensor names its own file under this key. Without onnx here, the service's refusal gives the remedy.
    if not is_json(path.name) and b"location" in data and find_spec("onnx"):
        import onnx

        try:
            data = onnx.load(path, format="protobuf").SerializeToString()
        except Exception as error:  # protobuf's errors and onnx's share no other base
            raise Refusal(f"{path.name} can't be read with its weights: {error}") from error
    return network_in(path.name, data)


def _computed(outputs: Any, count: int) -> dict[str, Any]:
    if hasattr(outputs, "detach") and outputs.element_size() < 4:
        outputs = outputs.float()  # NumPy lacks bfloat16
    if getattr(outputs, "shape", ())[:1] != (count,):
        gives = f"the shape {tuple(outputs.shape)}" if hasattr(outputs, "shape") else f"a {type(outputs).__name__}"
        raise Refusal(f"it gives {gives}; wrap it, so that it gives one array with a row for each of {count} probes")
    return {"kind": "phenotype", "values": packed_if_array(outputs.reshape(count, -1))}
