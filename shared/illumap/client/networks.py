"""Networks as Python holds them, made into JSON."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from illumap.contracts.networks import Population, Stack, is_json, network_in, no_pickle
from illumap.contracts.tensors import packed
from illumap.errors import Refusal

PACKED_BYTES = 4000  # an MLP whose first layer is a larger array travels as bytes
SKLEARN_NAMES = {"logistic": "sigmoid"}


def described(networks: Iterable[Any], probes: Callable[[], Any]) -> list[Any]:
    """`probes` gives their rows, for the networks that run here."""
    is_module = hasattr(networks, "named_modules") and type(networks).__name__ != "ModuleList"
    if is_module or isinstance(networks, Mapping | str | bytes | BaseModel) or not isinstance(networks, Iterable):
        raise Refusal("give a list, even of one network", field="networks")
    networks, rows, found = list(networks), cache(probes), []
    if population := _population(networks):
        return [population]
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
        return _computed(_run_module(network, probes()), len(probes()))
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
            return _population([network]) or network
    return network


def _population(networks: list[Any]) -> dict[str, Any] | None:
    """None unless they are sound MLPs of one shape. The service then names any fault by its network."""
    import numpy as np

    if not all(type(each) is dict and each.get("kind") == "mlp" and len(each) == 2 for each in networks):
        return None
    stacks = []
    try:
        for layers in zip(*(each["layers"] for each in networks), strict=True):
            ((activation, names),) = {(layer.get("activation", "identity"), frozenset(layer)) for layer in layers}
            arrays = {name: np.array([layer[name] for layer in layers], float) for name in names - {"activation"}}
            stacks.append(Stack(activation=activation, **arrays))
        return Population(layers=stacks).model_dump(exclude_none=True)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        return None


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


def _run_module(module: Any, probes: Any) -> Any:
    """It runs here, since sending it would take a pickle, or an export that takes seconds."""
    import torch

    like = next((each for each in chain(module.parameters(), module.buffers()) if each.is_floating_point()), None)
    x = torch.from_numpy(probes).to(torch.empty(0) if like is None else like, copy=True)
    training = [part for part in module.modules() if part.training]
    try:
        _set_training(training, False)
        with torch.no_grad():
            return module(x)
    except RuntimeError as error:
        raise Refusal(f"the module fails on probes of the shape {tuple(x.shape)}: {error}") from error
    finally:
        _set_training(training, True)


def _set_training(modules: list[Any], mode: bool) -> None:
    for module in modules:
        if "training" in (own := vars(module)):
            own["training"] = mode  # torch's `__setattr__` takes longer than a small module's run
        else:
            module.training = mode  # a compiled module, for one, keeps it elsewhere


def _computed(outputs: Any, count: int) -> dict[str, Any]:
    if hasattr(outputs, "detach") and outputs.element_size() < 4:
        outputs = outputs.float()  # NumPy lacks bfloat16
    if getattr(outputs, "shape", ())[:1] != (count,):
        gives = f"the shape {tuple(outputs.shape)}" if hasattr(outputs, "shape") else f"a {type(outputs).__name__}"
        raise Refusal(f"it gives {gives}; wrap it, so that it gives one array with a row for each of {count} probes")
    return {"kind": "phenotype", "values": packed_if_array(outputs.reshape(count, -1))}
