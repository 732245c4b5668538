"""What is served over UM-Bridge. Each model is made for one request, from its `config`."""

import re
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from pydantic import Field

from illumap.contracts.base import ENDED, ID_PATTERN, MAX_WAIT_SECONDS, Name, Request
from illumap.contracts.definitions import MAX_VALUES
from illumap.contracts.models import MAX_TABLE_ROWS
from illumap.contracts.simulations import Settings, named_values
from illumap.contracts.sites import MAX_OUTLINE_POINTS
from illumap.errors import Refusal
from illumap.studio import rows
from illumap.studio.waits import ended
from illumap.web.app import context

FITTED = "model-"
GENES = 16

Vectors = Sequence[Sequence[float]]


class Model(Protocol):
    input_sizes: list[int]
    output_sizes: list[int]

    def __call__(self, vectors: Vectors) -> Vectors: ...


class WindConfig(Settings):
    corners: int = Field(4, ge=3, le=MAX_OUTLINE_POINTS)
    outputs: list[Name] = Field(["speedup", "gust", "turbulence", "drag", "lift"], min_length=1, max_length=MAX_VALUES)


class ThesisConfig(Settings):
    outputs: list[Name] = Field(["u_max", "enstrophy"], min_length=1, max_length=MAX_VALUES)


class FittedConfig(Request):
    rows: int = Field(1, ge=1, le=MAX_TABLE_ROWS)


class Simulator:
    """Takes an outline's x and y in turn, or for the thesis a genome."""

    def __init__(self, config: WindConfig | ThesisConfig) -> None:
        known = config.value_names
        if unknown := [name for name in config.outputs if name not in known]:
            raise Refusal(f"there is no result {unknown[0]!r}; choose from {', '.join(known)}", field="outputs")
        self._config = config
        self.input_sizes = [2 * config.corners if isinstance(config, WindConfig) else GENES]
        self.output_sizes = [len(config.outputs)]

    def __call__(self, vectors: Vectors) -> Vectors:
        config, cfd = self._config, context().cfd
        shape: dict[str, Any] = {"genome": vectors[0]}
        if isinstance(config, WindConfig):
            shape = {"outline": np.reshape(vectors[0], (-1, 2))}
        simulation = cfd.start_simulation(shape, **config.model_dump(include=set(Settings.model_fields)))
        while simulation.state not in ENDED:
            simulation = ended(simulation, cfd.simulation, MAX_WAIT_SECONDS)
        if simulation.result is None:
            detail = f"the simulation is {simulation.state}: {simulation.reason or 'evaluate it again'}"
            raise Refusal(detail, status=422 if simulation.diverged else 503)
        values = {name: value for name, value in named_values(simulation.result).items() if value is not None}
        if missing := [name for name in config.outputs if name not in values]:
            remedy = "a standard error needs enough steps, an area a threshold, and a zone open ground"
            raise Refusal(f"this simulation has no {missing[0]}: {remedy}", field="outputs")
        return [[values[name] for name in config.outputs]]


class Fitted:
    """Takes its rows end to end, and gives their means and their standard deviations."""

    def __init__(self, id: str, config: FittedConfig) -> None:
        layout = rows.layout_of(context().surrogate, id)
        self._id, self._rows = id, config.rows
        self.input_sizes = [config.rows * len(layout.inputs)]
        self.output_sizes = [config.rows * len(layout.targets)] * 2

    def __call__(self, vectors: Vectors) -> Vectors:
        try:
            prediction = rows.predict(context().surrogate, self._id, np.reshape(vectors[0], (self._rows, -1)))
        except Refusal as refusal:
            if refusal.status == 404:  # it has been deleted since its layout was read
                raise NotFound(FITTED + self._id) from None
            raise
        return [np.ravel(prediction.mean).tolist(), np.ravel(prediction.std).tolist()]


class NotFound(Exception):
    pass


def names() -> list[str]:
    fitted = (FITTED + model.id for model in context().surrogate.models() if model.state == "done")
    return ["wind", "wind-thesis", *fitted]


def model_of(name: str, config: dict[str, Any]) -> Model:
    if name == "wind":
        return Simulator(WindConfig.model_validate(_with_preset(config, "open")))
    if name == "wind-thesis":
        return Simulator(ThesisConfig.model_validate(_with_preset(config, "thesis")))
    id = name.removeprefix(FITTED)
    if id == name or not re.fullmatch(ID_PATTERN, id):
        raise NotFound(name)
    try:
        rows.layout_of(context().surrogate, id)
    except Refusal:
        raise NotFound(name) from None
    return Fitted(id, FittedConfig.model_validate(config))


def _with_preset(config: dict[str, Any], preset: str) -> dict[str, Any]:
    if config.get("preset", preset) != preset:
        raise Refusal("wind runs the open preset, and wind-thesis the thesis's", field="preset")
    return config | {"preset": preset}
