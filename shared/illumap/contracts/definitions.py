"""How a study is defined, in JSON or TOML alike."""

import math
import re
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, ValidationInfo, field_validator, model_validator
from pydantic_core import to_json

from illumap.contracts.base import Id, Name, Number, Request, at_most
from illumap.contracts.evolution import Evolution
from illumap.contracts.footprints import Frame
from illumap.contracts.maze import Maze
from illumap.contracts.models import MAX_ROWS
from illumap.contracts.simulations import Settings
from illumap.contracts.sites import Region, Site
from illumap.contracts.strategies import MODEL_FREE, Strategy, StrategyName

MAX_PARAMETERS = 1000
MAX_CHOICES = 100
MAX_FEATURES = 6
MAX_CONSTRAINTS = 16
MAX_CELLS = 100_000
MAX_CVT_CELLS = 10_000
MAX_BUDGET = 10_000_000
MAX_LEASE_SECONDS = 30 * 86400
MAX_VALUES = 256
MAX_REFINED = 256
MAX_CONCURRENCY = 256
MAX_CONFIG_BYTES = 2**16
MAX_DESIGN_POINTS = 4_000  # in the ground, and in the user's footprint, once needless points are dropped
DEFAULT_BUDGET = 256
GRID_CELLS = 1024  # a grid with no stated bins has at most this many cells, and 16 bins a feature

Goal = Literal["max", "min"]
Bins = Annotated[int, Field(ge=1, le=1000)]
LeaseSeconds = Annotated[float, Field(ge=0.1, le=MAX_LEASE_SECONDS)]
Budget = Annotated[int, Field(ge=1, le=MAX_BUDGET)]


class Range(Request):
    name: Name
    low: Number | None = None
    high: Number | None = None

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) of {self.name!r} must be below high ({self.high:g})")
        return self


class Parameter(Range):
    """A number between `low` and `high`, or one of `choices`."""

    integer: bool = False
    log: bool = Field(False, description="Search on a logarithmic scale.")
    choices: list[Name] | None = Field(None, min_length=2, max_length=MAX_CHOICES)

    @model_validator(mode="after")
    def _is_searchable(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None or self.log or self.integer:
                raise ValueError(f"{self.name!r} has choices, so leave out low, high, log and integer")
            if len(set(self.choices)) < len(self.choices):
                raise ValueError(f"{self.name!r} lists a choice twice")
        elif self.low is None or self.high is None:
            raise ValueError(f"{self.name!r} needs low and high, or choices")
        elif self.log and self.low <= 0:
            raise ValueError(f"{self.name!r} is log-scaled, so low must be above 0")
        elif self.integer and not all(v.is_integer() and abs(v) < 2**48 for v in (self.low, self.high)):
            raise ValueError(f"{self.name!r} is an integer, so low and high must be whole and within ±2^48")
        return self


class Objective(Range):
    """`low` and `high` scale the QD score: an elite counts 0 at the bad end and 1 at the good one."""

    goal: Goal
    threshold: Number | None = Field(None, description="Elites worse than this are marked on the map.")
    label: Name | None = Field(None, description="The text for plots.")

    @property
    def sign(self) -> int:
        return 1 if self.goal == "max" else -1

    def is_met(self, value: float) -> bool:
        return self.threshold is None or self.sign * (value - self.threshold) >= 0


class Feature(Range):
    """A missing `low` or `high` is found from the first samples. Values beyond them fall in the edge cells."""

    bins: Bins | None = None
    label: Name | None = Field(None, description="The text for plots.")


class Constraint(Range):
    """Only a sample whose value lies within `low` and `high` can be an elite."""

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.low is None and self.high is None:
            raise ValueError(f"the constraint on {self.name!r} needs low, high or both")
        return self


class Tessellation(Request):
    kind: Literal["grid", "cvt"] = "grid"
    cells: int = Field(256, ge=2, le=MAX_CVT_CELLS, description="For `cvt`; a grid takes the features' bins.")


class Evaluator(Request):
    """Callers of ask and tell, the problem itself, or a UM-Bridge solver. The fields from `solver` on are its."""

    kind: Literal["external", "built-in", "umbridge"] = "external"
    lease_seconds: LeaseSeconds = Field(3600, description="A trial that is not told in this time is offered again.")
    solver: Name | None = Field(None, description="Its name in the operator's ILLUMAP_SOLVERS.")
    model: Name | None = Field(None, description="One of the solver's. By default its only one.")
    outputs: list[Name] | None = Field(
        None, min_length=1, max_length=MAX_VALUES, description="A name for each number that the model gives, in order."
    )
    config: dict[str, JsonValue] = Field({}, description="Sent with every call.")
    concurrency: int = Field(4, ge=1, le=MAX_CONCURRENCY, description="Designs that the solver is given at once.")
    in_order: bool = Field(
        True,
        description="Results count in the order of their trials, so that the study is repeatable. "
        "If false they count as they come, and no design waits for a slow one.",
    )
    timeout_seconds: LeaseSeconds = Field(86400, description="A design that takes longer is recorded as failed.")

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        if self.kind != "umbridge":
            if self.solver or self.model or self.outputs or self.config:
                raise ValueError('solver, model, outputs and config go with "kind": "umbridge"')
        elif self.solver is None or self.outputs is None:
            raise ValueError("give the name of the solver, and in outputs a name for each number that it gives")
        elif len(set(self.outputs)) < len(self.outputs):
            raise ValueError("outputs has a name twice; give each number its own")
        elif len(to_json(self.config)) > MAX_CONFIG_BYTES:
            raise ValueError(f"config is larger than {MAX_CONFIG_BYTES:,} bytes of JSON")
        return self


class Limits(Request):
    low: float | None = Field(None, gt=0, le=1e10)
    high: float | None = Field(None, gt=0, le=1e10)


class Designs(Request):
    """What `wind` searches on its site: eight-point polygons, or variations of a footprint."""

    footprint: Region | None = Field(None, description="The footprint to vary. It is the default baseline too.")
    area: Limits = Field(Limits(), description="Of a design's floor, in m², without courtyards.")
    variation: float = Field(0.15, ge=0.001, le=0.5, description="How far the footprint may be bent, turned and moved.")
    move: bool | None = Field(
        None, description="Whether designs move about the plot; by default, on one that is given."
    )
    setback: float = Field(0, ge=0, le=1e5, description="Metres to keep from the plot's boundary.")
    cover_zones: bool = Field(False, description="Whether a design may stand on a zone.")
    access: float = Field(
        0,
        ge=0,
        le=1e5,
        description="The width in metres of a way that stays free from each zone inside the plot to its edge. "
        "If it is left out and polygons could enclose a zone, 15% of the root of the plot's area.",
    )
    frame: Frame | None = Field(None, description="How the site's metres map back to files; by default, as uploaded.")

    @field_validator("frame")
    @classmethod
    def _is_an_uploads(cls, frame: Frame | None) -> Frame | None:
        if frame is None:
            return None
        if frame.crs and not re.fullmatch(r"[A-Za-z_]{1,16}:\w{1,32}", frame.crs):  # PROJ would take it for a path
            raise ValueError("give the crs as a code, such as EPSG:25832")
        unit = 1 if frame.crs and frame.metres_per_unit is None else frame.metres_per_unit or 0
        sizes = (unit, frame.pixels_per_unit, *(frame.page or ())[2:])
        places = (*(frame.centre or ()), *(frame.page or ()))
        is_sane = all(1e-15 < size < 1e15 for size in sizes) and all(map(math.isfinite, places))
        if not (is_sane and bool(frame.crs) == bool(frame.centre) and re.fullmatch(r"[ -~]{1,40}", frame.units)):
            raise ValueError("this is no footprint's frame; copy one, or leave it out")
        return frame


class Compared(Request):
    values: Annotated[dict[Name, Number | None], *at_most(MAX_VALUES)] = Field({})


class Baseline(Compared):
    simulation: Id | None = None


class Original(Compared):
    id: int = Field(ge=0, le=2**31 - 1)


class Origin(Request):
    study: Id
    samples: list[Original] = Field(max_length=MAX_REFINED, description="In the order of this study's first trials.")


class Reference(Request):
    """What a study's results are compared with."""

    baseline: Baseline | None = Field(None, description="The site's; it has values once it is simulated.")
    origin: Origin | None = Field(None, description="The study whose designs this one runs again.")


def _named(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


Parameters = Annotated[list[Parameter], Field(min_length=1, max_length=MAX_PARAMETERS, fail_fast=True)]
NamedFeature = Annotated[Feature, BeforeValidator(_named, json_schema_input_type=Feature | str)]
Features = Annotated[list[NamedFeature], Field(min_length=1, max_length=MAX_FEATURES)]


class StudyRequest(Request):
    """Name a built-in `problem`, or give `parameters`, `objective` and `features`. Given fields override its own."""

    name: Name | None = None
    problem: Name | None = None
    parameters: Parameters | None = None
    objective: Objective | None = None
    features: Features | None = None
    constraints: list[Constraint] = Field([], max_length=MAX_CONSTRAINTS)
    archive: Tessellation = Tessellation()
    evaluator: Evaluator = Evaluator()
    simulation: Settings | None = Field(None, description="For the wind problems.")
    designs: Designs | None = Field(None, description="For `wind`.")
    maze: Maze | None = Field(None, description="For `maze`.")
    evolution: Evolution | None = Field(None, description="For `evolve`.")
    reference: Reference = Field(Reference(), description="The study fills this in, whatever a request says.")
    strategy: Annotated[Strategy, BeforeValidator(_named, json_schema_input_type=Strategy | StrategyName)] = Strategy()
    budget: Budget = Field(DEFAULT_BUDGET, description="Evaluations to spend, failed ones included.")
    seed: int = Field(0, ge=0, lt=2**63)
    noisy: bool | None = Field(
        None,
        description="Whether evaluating a design again gives other values. If null, repeated designs tell.",
    )

    @property
    def site(self) -> Site | None:
        return self.simulation.site if self.simulation else None

    @field_validator("objective", mode="before")
    @classmethod
    def _has_a_goal(cls, objective: Any, info: ValidationInfo) -> Any:
        """Less of any wind is better."""
        if isinstance(objective, str) and info.data.get("problem") not in ("wind", "wind-thesis"):
            raise ValueError(f'give its goal too, as in {{name = "{objective[:80]}", goal = "min"}}')
        return {"name": objective, "goal": "min"} if isinstance(objective, str) else objective

    @model_validator(mode="before")
    @classmethod
    def _has_its_preset(cls, fields: Any) -> Any:
        """The other settings are checked against the preset."""
        match fields:
            case {"problem": "wind-thesis", "simulation": dict(settings)}:
                return {**fields, "simulation": {"preset": "thesis", **settings}}
        return fields


class Definition(StudyRequest):
    """A study as it runs, with its problem's fields filled in."""

    parameters: Parameters
    objective: Objective
    features: Features

    @property
    def bins(self) -> list[int]:
        default = min(16, math.floor(GRID_CELLS ** (1 / len(self.features)) + 1e-9))
        # More bins than a whole-numbered parameter has values would leave some empty for ever.
        values = {p.name: int((p.high or 0) - (p.low or 0)) + 1 for p in self.parameters if p.integer}
        unranged = (values.get(f.name, default) if f.low is None and f.high is None else default for f in self.features)
        return [f.bins or min(default, most) for f, most in zip(self.features, unranged, strict=True)]

    @property
    def needed(self) -> list[str]:
        """The names of the values that place and rank a sample: the objective first."""
        return list(dict.fromkeys(item.name for item in (self.objective, *self.features, *self.constraints)))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for field, items in (("parameters", self.parameters), ("features", self.features)):
            name, count = Counter(item.name for item in items).most_common(1)[0]
            if count > 1:
                raise ValueError(f"{field} has {name!r} {count} times; give each its own name")
        for parameter in self.parameters:
            if parameter.choices and parameter.name in self.needed:
                raise ValueError(f"{parameter.name!r} has choices, so it can't be an objective, feature or constraint")
        if outputs := self.evaluator.outputs:
            known = {*outputs, *(p.name for p in self.parameters)}
            if missing := [name for name in self.needed if name not in known]:
                raise ValueError(f"the study needs the value {missing[0]!r}; name it in evaluator.outputs")
        if self.archive.kind == "grid" and math.prod(self.bins) > MAX_CELLS:
            raise ValueError(
                f"the features' bins make {math.prod(self.bins):,} cells and the limit is {MAX_CELLS:,}; "
                "use fewer bins or a cvt archive"
            )
        if self.strategy.name not in MODEL_FREE and self.budget > MAX_ROWS:
            raise ValueError(
                f"the models of {self.strategy.name} take at most {MAX_ROWS:,} samples; "
                "lower the budget or use map-elites or cma-mae"
            )
        return self
