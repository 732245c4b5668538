"""What a study has found: its archive, its prediction maps and its progress."""

import math
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, FiniteFloat

from illumap.contracts.base import Id, Job, Name, Reply, Request
from illumap.contracts.definitions import MAX_CVT_CELLS, MAX_FEATURES, Bins, Feature, Goal, Objective
from illumap.contracts.maze import MAX_TRACED
from illumap.contracts.studies import Sample, Settings, TrialId

MAX_DRAWN = 2_000


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return value.split(",")
    return [value] if isinstance(value, int) else value


BinsEach = Annotated[list[Bins], Field(min_length=1, max_length=MAX_FEATURES)]
Names = Annotated[list[Name], Field(min_length=1, max_length=MAX_FEATURES)]
Ids = Annotated[list[TrialId], Field(min_length=1, max_length=MAX_DRAWN)]
Traced = Annotated[list[TrialId], Field(min_length=1, max_length=MAX_TRACED)]


class Resolution(Request):
    """The study's own, unless given."""

    bins: Annotated[BinsEach, BeforeValidator(_listed, json_schema_input_type=BinsEach | int | str)] | None = Field(
        None, description="A grid: one number, or one for each feature."
    )
    cells: int | None = Field(None, ge=2, le=MAX_CVT_CELLS, description="A CVT archive of so many cells.")


class View(Resolution):
    """The same samples, mapped another way."""

    objective: Name | None = Field(None, description="Any recorded value or numeric parameter.")
    goal: Goal | None = None
    features: Annotated[Names, BeforeValidator(_listed, json_schema_input_type=str)] | None = Field(
        None, description="Recorded values or numeric parameters, with commas between."
    )


class Overlay(View):
    map: Id | None = Field(None, description="A prediction map that fills the empty cells, and sets the resolution.")
    evaluated: bool = Field(True, description="False leaves only the prediction map.")


class Drawn(View):
    """Evaluated designs only."""

    samples: Annotated[Ids, BeforeValidator(_listed, json_schema_input_type=str)] | None = Field(
        None, description="Ids, with commas between. By default the elites, or all of a study that runs them again."
    )
    site: bool = Field(True, description="Whether to draw the plot, the neighbours, the zones and the baseline too.")


class Paths(Request):
    samples: Annotated[Traced, BeforeValidator(_listed, json_schema_input_type=str)] | None = Field(
        None, description=f"Ids, with commas between. By default, {MAX_TRACED} elites from all over the map."
    )


class Cell(Reply):
    cell: int = Field(description="On a grid, counted with the last feature changing fastest.")
    centre: list[FiniteFloat] = Field(description="In the features' units.")


class Elite(Sample, Cell):
    estimates: dict[str, float] | None = Field(
        None,
        description="In a noisy study, the values with the noise averaged out. They decide who holds a cell.",
    )

    def standing(self, name: str) -> float:
        """The value by which it was ranked or placed."""
        return float({**self.parameters, **self.values, **(self.estimates or {})}[name] or 0)


class Axis(Feature):
    log: bool = Field(False, description="Whether its cells are evenly spaced on a logarithmic scale.")
    integer: bool = Field(False, description="Whether all its values are whole, so that only those deserve ticks.")

    def share(self, value: float) -> float:
        """0 at `low` and 1 at `high`."""
        at, low, high = map(math.log if self.log else float, (value, self.low or 0, self.high or 0))
        return (at - low) / (high - low)


class Layout(Reply):
    objective: Objective
    features: list[Axis] = Field(description="With their ranges, and on a grid their bins.")
    cells: int
    caveat: str | None = Field(None, description="What a wind study can't tell.")


class Archive(Layout):
    """Evaluated designs only."""

    elites: list[Elite]
    coverage: float
    qd_score: float


class Estimate(Reply):
    mean: FiniteFloat
    std: FiniteFloat = Field(description="Of an evaluation of this design; 0 for a value that is computed exactly.")


class PredictedElite(Cell):
    parameters: Settings
    predicted: dict[str, Estimate]

    def standing(self, name: str) -> float:
        return self.predicted[name].mean


class Predictions(Layout):
    """Designs that the models expect to be best. None has been evaluated as such."""

    predictions: list[PredictedElite]


class PredictionMap(Job):
    samples: int = Field(description="How many samples its models knew.")
    result: Predictions | None = None


class Point(Reply):
    samples: int
    evaluations: int
    coverage: float
    qd_score: float
    best: float | None
    errors: dict[str, float] = Field(
        description="Each model's RMSE on the samples since the last point, predicted before they were evaluated."
    )


class Progress(Reply):
    points: list[Point]
