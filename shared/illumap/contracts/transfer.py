"""A whole study as one file: gzipped JSON lines, a `Header`, then one `Line` a trial, then each `Star`."""

from typing import Annotated, Literal

from pydantic import Field

from illumap.contracts.base import Id, Name, Number, Request, at_most
from illumap.contracts.charts import MAX_STARS
from illumap.contracts.definitions import MAX_BUDGET, MAX_PARAMETERS, MAX_VALUES, Definition
from illumap.contracts.evolution import Contents, Weights
from illumap.contracts.results import Predictions, Resolution
from illumap.contracts.strategies import MAX_BATCH
from illumap.contracts.studies import MAX_FOCUS, GivenValues, Reason, TrialId

MAX_LINE_BYTES = 8 * 2**20
MAX_UNPACKED_BYTES = 4 * 2**30


class Header(Request):
    format: Literal["illumap-study"] = "illumap-study"
    version: Literal[1] = 1
    definition: Definition
    trials: int = Field(ge=0, le=2 * MAX_BUDGET)
    given: int = Field(ge=0)
    focus: list[TrialId] = Field(max_length=MAX_FOCUS)
    stars: int = Field(0, ge=0, le=MAX_STARS)
    dataset: Contents | None = Field(None, description="An evolution's. Its rows follow, as lines of `Part`.")


class Batch(Request):
    count: int = Field(ge=1, le=MAX_BATCH)
    samples: TrialId
    focus: list[TrialId] = Field(max_length=MAX_FOCUS)


class Line(Request):
    design: list[Number] = Field(max_length=MAX_PARAMETERS, fail_fast=True)
    place: TrialId | None = Field(None, description="Among the samples; null for a trial with no result.")
    lost: bool = False
    given: bool = False
    values: GivenValues | None = None
    reason: Reason | None = None
    predicted: Annotated[dict[Name, Number], *at_most(MAX_VALUES)] | None = None
    batch: Batch | None = None
    weights: Weights | None = None


class Excerpt(Request):
    """One cell of a prediction map."""

    map: Id
    resolution: Resolution
    samples: TrialId
    result: Predictions


class Star(Request):
    design: TrialId | Excerpt
