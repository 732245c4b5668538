"""The cfd service's requests and replies."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from illumap.contracts.base import Job, Number, Page, Reply, Request

MASK_CELLS = 64
MAX_OUTLINE_POINTS = 10_000
SAMPLE_INTERVAL = 50
THESIS_STEPS = 100_000
MAX_STEPS = 2_000_000

Engine = Literal["auto", "cpu", "cuda", "lettuce"]


def _digits(row: Any) -> Any:
    return [{"0": 0, "1": 1}.get(c, c) for c in row] if isinstance(row, str) else row


Cells = Annotated[list[Annotated[int, Field(ge=0, le=1)]], Field(fail_fast=True)]
MaskRow = Annotated[Cells, BeforeValidator(_digits, json_schema_input_type=Cells | str)]


class Shape(Request):
    """Exactly one of the three."""

    mask: list[MaskRow] | None = Field(
        None,
        fail_fast=True,
        description=f"Up to {MASK_CELLS} rows of up to {MASK_CELLS} cells, 1 for solid. The first row meets the wind.",
    )
    genome: list[Number] | None = Field(
        None, fail_fast=True, description="Eight radii in [0.01, 1], then eight angle offsets in [-π/4, π/4]."
    )
    outline: list[tuple[Number, Number]] | None = Field(
        None,
        max_length=MAX_OUTLINE_POINTS,
        fail_fast=True,
        description="A ring of x, y in metres, at most 1 m across. The wind blows towards +y.",
    )

    @field_validator("mask", mode="before")
    @classmethod
    def _fits(cls, mask: Any) -> Any:
        if isinstance(mask, list):
            width = max((len(row) for row in mask if isinstance(row, list | str)), default=0)
            if max(len(mask), width) > MASK_CELLS:
                raise ValueError(
                    f"a mask of {len(mask)} x {width} cells is too large for the domain; "
                    f"the limit is {MASK_CELLS} x {MASK_CELLS}"
                )
        return mask

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if sum(form is not None for form in (self.mask, self.genome, self.outline)) != 1:
            raise ValueError("give exactly one of mask, genome and outline")
        return self


class Settings(Request):
    preset: Literal["thesis"] = "thesis"
    engine: Engine = "auto"
    steps: int = Field(
        THESIS_STEPS,
        ge=2 * SAMPLE_INTERVAL,
        le=MAX_STEPS,
        multiple_of=SAMPLE_INTERVAL,
        description="Time steps. Means are taken over the last half.",
    )


class SimulationRequest(Settings):
    shape: Shape


class Result(Reply):
    """Time means in lattice units. A standard error is null when the run is too short to estimate it."""

    u_max: float
    u_max_se: float | None
    enstrophy: float
    enstrophy_se: float | None
    engine: str
    seconds: float = Field(description="Wall time in the solver.")
    cpu_seconds: float = Field(description="Processor time of the worker in the solver.")


class Simulation(Job):
    preset: str
    steps: int
    steps_done: int
    diverged: bool = Field(description="Whether it failed because of the shape. Other failures can be posted again.")
    result: Result | None = None
    series: str | None = Field(None, description="The path of the time series.")
    picture: str | None = Field(None, description="The path of a PNG of the flow at the last step.")


class Series(Reply):
    step: list[int]
    u_max: list[float]
    enstrophy: list[float]


class Simulations(Page):
    simulations: list[Simulation]
