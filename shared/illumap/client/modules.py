"""torch modules as networks. Sending one would take a pickle, or an export that takes seconds."""

from itertools import chain
from typing import Any

import torch
from torch import nn

from illumap.errors import Refusal

SENT_WEIGHTS = 2048  # sending more takes longer than running the module here
ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu", nn.Sigmoid: "sigmoid", nn.SiLU: "silu"}
IDLE = (nn.Identity, nn.Dropout)


def layers_of(module: Any) -> list[dict[str, Any]] | None:
    """Those of a small, plain MLP. None if the module may compute anything else, as a subclass or a hook can."""
    layers: list[dict[str, Any]] = []
    weights, parts = 0, [module]
    if type(module) is nn.Sequential and _is_untouched(module):
        parts = module._modules.values()
    for part in parts:
        if not _is_untouched(part):
            return None
        if (kind := type(part)) is nn.Linear:
            weight, bias = part._parameters.get("weight"), part._parameters.get("bias", False)
            if type(weight) is not nn.Parameter or weight.dtype is not torch.float32 or bias is False:
                return None
            layers.append({"weights": weight} if bias is None else {"weights": weight, "bias": bias})
            weights += weight.numel()
        elif kind in ACTIVATIONS and layers and "activation" not in layers[-1]:
            layers[-1]["activation"] = ACTIVATIONS[kind]
        elif kind not in IDLE:
            return None
    return layers if 0 < weights <= SENT_WEIGHTS else None


@torch.no_grad()
def stacked(tensors: list[Any]) -> Any:
    return torch.stack(tensors).cpu().numpy()


def run(module: Any, probes: Any) -> Any:
    """In evaluation mode, on its own device and in its own precision."""
    parts = list(module.modules())
    own = chain.from_iterable(chain(part._parameters.values(), part._buffers.values()) for part in parts)
    like = next((each for each in own if each is not None and each.is_floating_point()), None)
    x = torch.from_numpy(probes).to(torch.empty(0) if like is None else like, copy=True)
    training = [part for part in parts if part.training]
    try:
        _set_training(training, False)
        with torch.no_grad():
            return module(x)
    except RuntimeError as error:
        raise Refusal(f"the module fails on probes of the shape {tuple(x.shape)}: {error}") from error
    finally:
        _set_training(training, True)


def _is_untouched(module: Any) -> bool:
    return not (module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module))


def _set_training(modules: list[Any], mode: bool) -> None:
    for module in modules:
        if "training" in (own := vars(module)):
            own["training"] = mode  # torch's `__setattr__` takes longer than a small module's run
        else:
            module.training = mode  # a compiled module, for one, keeps it elsewhere
