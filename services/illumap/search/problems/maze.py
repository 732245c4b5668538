"""Controllers that reach each place in the ring maze by the shortest path (Hagg 2021, section 4.2.3)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from illumap import mlp
from illumap.arrays import Floats
from illumap.contracts.definitions import Definition, StudyRequest
from illumap.contracts.maze import GAIN, OUTPUTS, SIZE, Maze, sizes_of
from illumap.contracts.strategies import MODEL_FREE
from illumap.errors import Refusal
from illumap.search.history import Values
from illumap.search.problems.problem import Problem

SENSORS = ("plus45", "minus45", "ahead", "home1", "home2", "home3", "home4")
INITIAL, GENERATIONS, CHILDREN = 200, 5000, 30


def weight_names(hidden: int) -> list[str]:
    neurons = [f"h{i}" for i in range(1, hidden + 1)]
    layers = ((neurons, SENSORS), (("left", "right"), neurons))
    return [f"{neuron}_{source}" for layer, sources in layers for neuron in layer for source in (*sources, "bias")]


def sensor_states(count: int, rng: np.random.Generator) -> Floats:
    """(count, 7): any three ranges, with the start in each quadrant in turn."""
    return np.hstack([rng.uniform(-1, 1, (count, 3)), 2 * np.eye(4)[np.arange(count) % 4] - 1])


def sample(weights: Floats, probes: Floats) -> Floats:
    """The controllers' phenotypes (n, 2 x probes)."""
    layers = mlp.layers_of(weights, sizes_of(weights.shape[1]), "tanh", gain=GAIN)
    return mlp.forward(layers, probes).reshape(len(weights), len(probes) * OUTPUTS)


def _tailor(request: StudyRequest) -> dict[str, Any]:
    """Unless the request names a strategy with models, the thesis's study. Episodes are too erratic for them to pay."""
    names = weight_names((request.maze or Maze()).hidden)
    fields: dict[str, Any] = {"parameters": [{"name": name, "low": -1, "high": 1} for name in names]}
    if request.strategy.name in MODEL_FREE or "name" not in request.strategy.model_fields_set:
        strategy = {"name": "map-elites", "initial": INITIAL, "batch": CHILDREN}
        fields |= {"strategy": strategy, "budget": INITIAL + GENERATIONS * CHILDREN}
    return fields


def _check(definition: Definition) -> None:
    names = weight_names(hidden := (definition.maze or Maze()).hidden)
    if [p.name for p in definition.parameters] != names:
        raise Refusal(
            f"with maze.hidden at {hidden}, they are the {len(names)} weights {names[0]}, {names[1]} ... {names[-1]}; "
            "leave them out",
            field="parameters",
        )


def _possible(predicted: Values) -> Values:
    """A robot ends within the world, and no path is shorter than the straight line from the start."""
    values = {name: column.clip(0, SIZE) if name in ("x", "y") else column for name, column in predicted.items()}
    if "path_length" in values:
        line = np.sqrt(sum((values[name] - SIZE / 2) ** 2 for name in "xy" if name in values))
        values["path_length"] = np.maximum(values["path_length"], line)
    return values


def _phenotypes(definition: Definition) -> Callable[[Floats], Floats] | None:
    if definition.maze is None or definition.maze.model_on == "weights":
        return None
    probes = sensor_states(definition.maze.probes, np.random.default_rng(0))
    return lambda weights: sample(weights, probes)


MAZE = Problem(
    defaults={
        "objective": {"name": "path_length", "goal": "min", "low": 0, "high": 1000, "label": "Path length"},
        "features": [{"name": name, "low": 0, "high": SIZE, "bins": 30, "label": f"Final {name}"} for name in "xy"],
        "maze": {},
    },
    values=("path_length", "x", "y", "steps"),
    evaluate=None,
    runner="driven",
    fields=("maze",),
    tailor=_tailor,
    check=_check,
    possible=_possible,
    phenotypes=_phenotypes,
)
