"""The cfd service's requests and replies."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from illumap.contracts.base import Job, Number, Page, Reply, Request
from illumap.contracts.sites import Region, Site

MASK_CELLS = 64
SAMPLE_INTERVAL = 50
THESIS_STEPS = 100_000
MAX_STEPS = 2_000_000
MAX_GRID_CELLS = 2_000_000
MAX_REFINED_CELLS = 250_000  # up to which cells are made smaller, unasked, for a passage
DISC_SHARE = 0.25  # of a width
OPEN_ONLY = ("fidelity", "site", "width", "disc", "threshold")
CAVEAT = (
    "A two-dimensional flow has no height, downwash or flow over roofs. "
    "It compares plan shapes, and gives no comfort class or safety verdict."
)

Engine = Literal["auto", "cpu", "cuda", "lettuce"]
Fidelity = Literal["draft", "standard", "fine"]
Length = Annotated[float, Field(ge=1e-4, le=1e5, description="In metres.")]


def _digits(row: Any) -> Any:
    return [{"0": 0, "1": 1}.get(c, c) for c in row] if isinstance(row, str) else row


Cells = Annotated[list[Annotated[int, Field(ge=0, le=1)]], Field(fail_fast=True)]
MaskRow = Annotated[Cells, BeforeValidator(_digits, json_schema_input_type=Cells | str)]


class Shape(Region):
    """The building, in exactly one form. A mask or a genome stands for a model of 1 x 1 m around the origin."""

    mask: list[MaskRow] | None = Field(
        None,
        fail_fast=True,
        description=f"Up to {MASK_CELLS} rows of up to {MASK_CELLS} cells, 1 for solid. The first row meets the wind.",
    )
    genome: list[Number] | None = Field(
        None, fail_fast=True, description="Eight radii in [0.01, 1], then eight angle offsets in [-π/4, π/4]."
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


class Settings(Request):
    preset: Literal["open", "thesis"] = "open"
    engine: Engine = "auto"
    steps: int | None = Field(
        None,
        ge=2 * SAMPLE_INTERVAL,
        le=MAX_STEPS,
        multiple_of=SAMPLE_INTERVAL,
        description=f"Time steps. By default `open` runs until it has converged, and `thesis` {THESIS_STEPS:,}.",
    )
    fidelity: Fidelity | None = Field(None, description="By default `standard`, and `draft` in a study.")
    site: Site | None = None
    width: Length | None = Field(None, description="Sets the cells' size. By default that of the largest building.")
    disc: Length | None = Field(None, description="The diameter over which speeds are averaged; a quarter of `width`.")
    threshold: float | None = Field(
        None, gt=0, le=10, description="The speed-up that `area_above` counts from. By default the baseline's."
    )

    @model_validator(mode="after")
    def _suits_the_preset(self) -> Self:
        if self.preset == "thesis" and (given := [name for name in OPEN_ONLY if getattr(self, name) is not None]):
            raise ValueError(f"the thesis preset takes no {given[0]}; leave it out, or use the open preset")
        if self.preset == "open" and self.engine == "lettuce":
            raise ValueError('the lettuce engine runs only "preset": "thesis"')
        return self

    def settled(self, fidelity: Fidelity) -> Self:
        """With the defaults that depend on the preset filled in."""
        update = (
            {"steps": self.steps or THESIS_STEPS}
            if self.preset == "thesis"
            else {"fidelity": self.fidelity or fidelity}
        )
        return self.model_copy(update=update)

    @property
    def value_names(self) -> list[str]:
        """Of the numbers that its result may have: the whole site's, the speed-up first, then each zone's."""
        if self.preset == "thesis":
            return list(Peaks.model_fields)
        zones = self.site.zones if self.site else []
        return [*OVERALL, *(f"{zone.name}.{name}" for zone in zones for name in Exposure.model_fields)]


class SimulationRequest(Settings):
    shape: Shape
    background: bool = Field(False, description="Run it only when no others wait, as studies do with theirs.")


class Estimate(Reply):
    """What a simulation with the `open` preset will take."""

    width_m: float
    cell_m: float = Field(description="The size of the cells among the buildings.")
    cells: int
    directions: int
    seconds: float = Field(description="On one core, for all directions.")
    baseline_seconds: float = Field(0, description="What comes before that if the baseline has yet to be simulated.")
    warnings: list[str] = Field([], description="What looks wrong on the site, or is too small for this grid.")


class Exposure(Reply):
    """The wind in a region, over the free wind's speed. A standard error is null when the run is too short for it."""

    speedup: float = Field(description="The highest time-mean speed, averaged over a disc.")
    speedup_se: float | None
    gust: float = Field(description="The same for the mean plus three standard deviations.")
    gust_se: float | None
    area_above: float | None = Field(description="Square metres with a speed-up above the threshold, if there is one.")
    area_above_se: float | None


class Peaks(Reply):
    u_max: float
    u_max_se: float | None
    enstrophy: float
    enstrophy_se: float | None


class Measures(Exposure, Peaks):
    turbulence: float = Field(description="The mean of (vorticity x width / free wind)² around the site.")
    turbulence_se: float | None
    drag: float = Field(description="The shape's mean force along the wind, over ½ρU² x width.")
    drag_se: float | None
    lift: float = Field(description="The same to the left of the wind.")
    lift_se: float | None
    zones: dict[str, Exposure]
    converged: bool = Field(description="Whether the standard errors met the fidelity's target.")


class Direction(Measures):
    direction: float
    weight: float = Field(description="Its share of all the directions'.")
    strouhal: float | None = Field(description="The lift's main frequency x width / free wind.")
    steps: int


class Cost(Reply):
    engine: str
    seconds: float = Field(description="Wall time in the solver.")
    cpu_seconds: float = Field(description="Processor time of the worker in the solver.")


class ThesisResult(Cost, Peaks):
    """Time means in lattice units. A standard error is null when the run is too short to estimate it."""


class OpenResult(Cost, Measures):
    """Means over the directions, by their weights."""

    worst_speedup: float
    worst_direction: float
    directions: list[Direction]
    threshold: float | None
    baseline: str | None = Field(description="The id of the baseline's simulation.")
    fidelity: Fidelity
    width_m: float
    cell_m: float
    disc_m: float
    updates: int = Field(description="Cell updates in all.")
    warnings: list[str] = Field([], description="What looks wrong on the site, or is too small for this grid.")
    caveat: str = CAVEAT


Result = Annotated[OpenResult | ThesisResult, Field(union_mode="left_to_right")]


class Simulation(Job):
    preset: str
    steps: int = Field(description="For `open`, the most that it may take until it is done.")
    steps_done: int
    diverged: bool = Field(description="Whether it failed because of the shape. Other failures can be posted again.")
    result: Result | None = None
    series: str | None = Field(None, description="The path of the time series.")
    picture: str | None = Field(None, description="The path of a PNG of the flow.")
    files: list[str] = Field([], description="The pictures and fields that GET /v1/simulations/{id}/{name} gives.")


class Viewing(Request):
    direction: float | None = Field(None, description="One of the simulated winds'. By default the worst.")
    close: bool = Field(False, description="In pictures, show the site and a width around it, not the whole wake.")


class Series(Reply):
    step: list[int]
    u_max: list[float]
    enstrophy: list[float]
    drag: list[float] | None = None
    lift: list[float] | None = None


class Simulations(Page):
    simulations: list[Simulation]


OVERALL = [
    *(name for name in Exposure.model_fields | Measures.model_fields if name != "zones"),
    *("worst_speedup", "worst_direction"),
]


def named_values(result: OpenResult | ThesisResult) -> dict[str, float | None]:
    """By `Settings.value_names`, and in their order. A zone that is built over has none."""
    if isinstance(result, ThesisResult):
        return {name: getattr(result, name) for name in Peaks.model_fields}
    values = {name: getattr(result, name) for name in OVERALL}
    values |= {f"{zone}.{name}": value for zone, exposure in result.zones.items() for name, value in exposure}
    return {name: None if value is None else float(value) for name, value in values.items()}
