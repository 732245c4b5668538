"""The ring maze (Hagg 2021, section 4.2.3): its world, its episodes and its studies."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from illumap.contracts.base import Reply, Request
from illumap.contracts.networks import Mlp, Numbers

MAX_CONTROLLERS = 10_000
MAX_TRACED = 100  # controllers in one call that asks for paths or states
MAX_WEIGHTS = 2**20  # of all controllers in one call
MAX_HIDDEN = 99  # of a study's controllers, whose weights are its parameters

# Angles are in degrees from +x towards +y, which points down.
SIZE = 400
GAPS = {
    52: ((9, 58), (122, 171), (247, 293)),
    96: ((77, 103), (200, 225), (315, 340)),
    139: ((23, 41), (139, 157), (262, 279)),
}
"""Of each ring, by the radius of its middle."""
THICKNESS = 4
ROBOT_RADIUS, WHEEL_BASE, WHEEL_STEP = 4, 8, 2
HEADING, STEPS, RANGE = 30, 3000, 100
INPUTS, OUTPUTS, GAIN = 7, 2, 5


def sizes_of(weights: int) -> tuple[int, int, int]:
    """The layers of the controller with so many weights, biases included."""
    hidden, left = divmod(weights - OUTPUTS, INPUTS + 1 + OUTPUTS)
    if hidden < 1 or left:
        raise ValueError(f"a row has {weights} weights, but H hidden neurons take 10 H + 2, such as 22 or 52")
    return INPUTS, hidden, OUTPUTS


class Maze(Request):
    """What the problem `maze` searches."""

    hidden: int = Field(2, ge=1, le=MAX_HIDDEN, description="The controller's hidden neurons; the thesis has 2 or 5.")
    model_on: Literal["weights", "phenotypes"] = Field(
        "weights", description="What a strategy's models compare controllers by."
    )
    probes: int = Field(32, ge=1, le=256, description="Sensor states in a phenotype, which has two values for each.")


class EpisodesRequest(Request):
    """Give `weights` or `networks`."""

    weights: list[Numbers] | None = Field(
        None,
        min_length=1,
        max_length=MAX_CONTROLLERS,
        fail_fast=True,
        description=f"A row for each 7-H-2 controller with tanh({GAIN}x): neuron by neuron, its weights and its bias.",
    )
    networks: list[Mlp] | None = Field(
        None,
        min_length=1,
        max_length=MAX_CONTROLLERS,
        fail_fast=True,
        description="Of any shapes with 7 inputs and 2 outputs. The wheels take outputs beyond ±1 as ±1.",
    )
    path: bool = False
    states: bool = False

    @model_validator(mode="after")
    def _can_be_driven(self) -> Self:
        if (self.weights is None) == (self.networks is None):
            raise ValueError("give either weights or networks")
        if (self.path or self.states) and len(self.weights or self.networks or ()) > MAX_TRACED:
            raise ValueError(f"a call with path or states takes {MAX_TRACED} controllers at most; send fewer at a time")
        for length in set(lengths := [len(row) for row in self.weights or ()]):
            sizes_of(length)
        total = sum(lengths)
        for i, network in enumerate(self.networks or ()):
            takes, gives = len(network.layers[0].weights[0]), len(network.layers[-1].weights)
            if (takes, gives) != (INPUTS, OUTPUTS):
                raise ValueError(
                    f"network {i} has {takes} inputs and {gives} outputs; the robot has {INPUTS} sensors and "
                    f"{OUTPUTS} wheels, and weights are outputs x inputs"
                )
            total += sum(len(layer.weights) * (len(layer.weights[0]) + 1) for layer in network.layers)
        if total > MAX_WEIGHTS:
            raise ValueError(f"these controllers have {total:,} weights, and a call takes {MAX_WEIGHTS:,}; send fewer")
        return self


Point = tuple[float, float]


class Episode(Reply):
    path_length: float = Field(description="Along the arcs that the robot's centre drove.")
    x: float = Field(description="With `y`, where it ended, clipped to the world.")
    y: float
    steps: int = Field(description=f"Its moves. With fewer than {STEPS:,}, it met a wall and stayed there.")
    path: list[Point] | None = Field(None, description="Its position at the start and after each move, not clipped.")
    states: list[list[float]] | None = Field(None, description="The controller's 7 inputs at each of those positions.")


class Episodes(Reply):
    episodes: list[Episode]


def walls() -> list[list[Point]]:
    outlines = []
    for radius, gaps in GAPS.items():
        for (_, start), (end, _) in zip(gaps, (*gaps[1:], gaps[0]), strict=True):
            angles = [math.radians(start + degree) for degree in range((end - start) % 360 + 1)]
            inner, outer = radius - THICKNESS / 2, radius + THICKNESS / 2
            corners = [*((outer, a) for a in angles), *((inner, a) for a in reversed(angles)), (outer, angles[0])]
            outlines.append([(SIZE / 2 + r * math.cos(a), SIZE / 2 + r * math.sin(a)) for r, a in corners])
    return outlines


class World(Reply):
    size: float = SIZE
    start: Point = (SIZE / 2, SIZE / 2)
    robot_radius: float = ROBOT_RADIUS
    walls: list[list[Point]] = Field(default_factory=walls, description="Closed outlines, with a corner each degree.")
