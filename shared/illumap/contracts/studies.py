"""Running a study: its state, its trials and its samples."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from illumap.contracts.base import MAX_WAIT_SECONDS, Id, Job, Name, Number, Page, Reply, Request, at_most
from illumap.contracts.definitions import (
    MAX_CONCURRENCY,
    MAX_FEATURES,
    MAX_LEASE_SECONDS,
    MAX_PARAMETERS,
    MAX_REFINED,
    MAX_VALUES,
    Budget,
    Definition,
    LeaseSeconds,
)
from illumap.contracts.simulations import CAVEAT, Estimate, Fidelity
from illumap.contracts.sites import MAX_DIRECTIONS, Wind
from illumap.contracts.strategies import MAX_BATCH

MAX_FOCUS = 256
MAX_GIVEN = 100_000

TrialId = Annotated[int, Field(ge=0, le=2**31 - 1)]
Reason = Annotated[str, StringConstraints(min_length=1, max_length=10_000, pattern=r"^[^\x00]*$")]
Settings = dict[str, float | int | str]  # the commonest first: pydantic tries them in turn
GivenSettings = Annotated[dict[Name, Number | Name], *at_most(MAX_PARAMETERS)]
GivenValues = Annotated[dict[Name, Annotated[float, Field(allow_inf_nan=True)] | None], *at_most(MAX_VALUES)]


class Study(Job):
    paused: bool
    definition: Definition
    evaluations: int = Field(description="How much of the budget is spent.")
    pending: int = Field(description="Trials that have no result yet.")
    failed: int = Field(description="Samples that could not be evaluated.")
    given: int = Field(description="Samples from elsewhere, which cost no budget.")
    values: list[str] = Field(description="The names of the values recorded so far.")
    focus: list[int]
    caveat: str | None = Field(None, description="What a wind study can't tell.")


class Added(Study):
    notes: list[str] = Field([], description="What was left out of the samples, and why.")


class Studies(Page):
    studies: list[Study]


class Creation(Request):
    paused: bool = Field(False, description="Create it paused, to add earlier samples first.")


class Pace(Request):
    """The evaluator's settings that have no say in a design's values."""

    lease_seconds: LeaseSeconds | None = None
    concurrency: int | None = Field(None, ge=1, le=MAX_CONCURRENCY)
    in_order: bool | None = None
    timeout_seconds: LeaseSeconds | None = None


class Change(Request):
    name: Name | None = None
    budget: Budget | None = None
    evaluator: Pace = Pace()
    labels: Annotated[dict[Name, Name | None], *at_most(MAX_FEATURES + 1)] = Field(
        {}, description="By the name of the objective or a feature."
    )
    threshold: Number | None = Field(None, description="The objective's. Null, if it is given, removes it.")
    focus: list[TrialId] | None = Field(
        None,
        max_length=MAX_FOCUS,
        description="Samples to search for more like. An empty list ends the focus.",
    )


class Cores(Request):
    cores: int | None = Field(None, ge=1, le=100_000, description="That run simulations; by default the live workers.")


class StudyEstimate(Reply):
    """What is left of a study with the `open` preset."""

    simulations: int = Field(description="With the baseline's.")
    each: Estimate
    cores: int
    seconds: float = Field(description="Until the study ends, on so many cores.")
    caveat: str = CAVEAT


class Refinement(Request):
    """Samples to run again, as a new study."""

    samples: list[TrialId] | None = Field(None, min_length=1, max_length=MAX_REFINED, description="Their ids.")
    count: int = Field(
        4, ge=1, le=MAX_REFINED, description="Without `samples`: the best elite in so many bands of the first feature."
    )
    fidelity: Fidelity | None = Field(None, description="By default the next finer.")
    wind: list[Wind] | None = Field(None, min_length=1, max_length=MAX_DIRECTIONS, description="By default the same.")
    directions: int | None = Field(
        None, ge=1, le=MAX_DIRECTIONS, description="So many winds of equal weight, evenly spaced from the main one."
    )
    name: Name | None = None

    @model_validator(mode="after")
    def _has_one_wind(self) -> Self:
        if self.wind is not None and self.directions is not None:
            raise ValueError("give either wind or directions")
        return self


class Ask(Request):
    count: int = Field(1, ge=1, le=MAX_BATCH)
    wait: float = Field(30, ge=0, description=f"Seconds to wait for new trials; cut to {MAX_WAIT_SECONDS}.")
    lease_seconds: LeaseSeconds | None = Field(None, description="Defaults to the evaluator's.")


class Trial(Reply):
    id: int
    parameters: Settings


class Trials(Reply):
    trials: list[Trial]


class Leased(Trials):
    """Fewer trials than asked for means that the rest of the budget is spent or leased."""

    lease: str


class Renewal(Request):
    seconds: float = Field(ge=0, le=MAX_LEASE_SECONDS, description="From now. 0 hands the trials back.")


class Outcome(Request):
    """A `reason`, or null or NaN for a value that the study needs, records a design that can't be evaluated."""

    values: GivenValues | None = None
    reason: Reason | None = None


class Told(Outcome):
    id: TrialId


class Tell(Request):
    results: list[Told] = Field(max_length=MAX_BATCH, fail_fast=True)


class Receipt(Reply):
    accepted: list[int]
    ignored: list[int] = Field(description="Trials that had been told before. The first result stands.")


class GivenSample(Outcome):
    parameters: GivenSettings


class Given(Request):
    """Earlier samples: listed, or those of another study."""

    samples: Annotated[list[GivenSample], Field(fail_fast=True), *at_most(MAX_GIVEN)] | None = None
    study: Id | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.samples is None) == (self.study is None):
            raise ValueError("give either samples or a study")
        return self


class Wish(Request):
    """Designs to evaluate for real: listed, or those in some cells of a prediction map. They add to the budget."""

    designs: list[GivenSettings] | None = Field(None, max_length=MAX_BATCH, fail_fast=True)
    map: Id | None = None
    cells: list[int] | None = Field(None, max_length=MAX_BATCH, fail_fast=True, description="Defaults to all.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.designs is None) == (self.map is None) or (self.designs is not None and self.cells is not None):
            raise ValueError("give either designs, or a map and its cells")
        return self


class Sample(Trial):
    values: dict[str, float | None]
    reason: str | None = Field(None, description="Why the design could not be evaluated.")
    simulation: str | None = Field(None, description="The id of its simulation.")
    given: bool = Field(False, description="Whether it came from elsewhere, and cost no budget.")


class Samples(Page):
    samples: list[Sample]
