"""A study's results, ready to be drawn."""

from typing import Literal

from pydantic import Field

from illumap.contracts.base import Job, Page, Reply
from illumap.contracts.definitions import Feature, Objective
from illumap.contracts.results import Layout
from illumap.contracts.simulations import Fidelity
from illumap.contracts.sites import Wind
from illumap.contracts.studies import MAX_FOCUS, Settings, StudyEstimate

MAX_STARS = MAX_FOCUS
MAX_CHARTED_BINS = 100
MAX_CHARTED_PARAMETERS = 32
MAX_FORECASTS = 1000
BASELINE_KEY = "baseline"


class Quantity(Reply):
    """A recorded value or a numeric parameter."""

    name: str
    label: str = Field(description="With its unit, if any, in brackets at the end.")
    parameter: bool
    log: bool = False
    minor: bool = Field(False, description="Whether it is a detail of the flow that a brief account leaves out.")


class Outline(Reply):
    """In metres from the middle of the plot, with y up."""

    path: str = Field(description="An SVG path, to be filled by the even-odd rule.")
    bounds: tuple[float, float, float, float] = Field(description="Left, bottom, right and top.")


class Design(Reply):
    key: str = Field(description="A sample's id, `MAP-CELL` for a prediction, or `baseline`.")
    source: Literal["evaluated", "predicted", "failed", "baseline"]
    sample: int | None = Field(None, description="Its id, once it is evaluated.")
    pending: bool = Field(False, description="Whether its evaluation is under way.")
    parameters: Settings = Field({})
    values: dict[str, float | None] = Field({})
    errors: dict[str, float] = Field({}, description="Standard errors, or a prediction's standard deviations.")
    outline: Outline | None = None
    simulation: str | None = None
    reason: str | None = Field(None, description="Why it could not be evaluated.")


class Compared(Reply):
    quantities: list[Quantity]
    baseline: Design | None


class Shortlist(Compared):
    designs: list[Design]
    repeated: list[Design] = Field(description="In a study that runs designs again: those that it has run so far.")


class Failures(Page):
    designs: list[Design]


class Tile(Reply):
    design: int = Field(description="Its place in `designs`.")
    ring: list[tuple[float, float]] = Field(description="On the unit square.")
    centre: tuple[float, float]


class Panel(Reply):
    """One feature or two. Where there are more, a tile has the best design behind it."""

    features: list[int]
    size: float = Field(description="A typical tile's shorter side.")
    tiles: list[Tile]


class Chart(Layout, Compared):
    designs: list[Design]
    panels: list[Panel]
    elites: int = Field(description="How many cells hold an evaluated design.")
    estimated: list[str] = Field(description="The values that have the noise averaged out.")


class Place(Reply):
    kind: Literal["plot", "baseline", "neighbour", "zone"]
    name: str
    outline: Outline


class Plan(Reply):
    """Empty for a study without a site."""

    places: list[Place] = Field([])
    north: float = 0
    wind: list[Wind] = Field([])


class Preview(Reply):
    """A wind study as it would run."""

    plan: Plan
    examples: list[Outline] = Field(description="Some of its designs, at random.")
    quantities: list[Quantity]
    objective: Objective
    features: list[Feature]
    area: tuple[float, float] = Field(description="The floor areas that it searches, in m².")
    estimate: StudyEstimate


class BuiltIn(Reply):
    name: str
    objective: Objective
    features: list[Feature]
    budget: int


class BuiltIns(Reply):
    problems: list[BuiltIn]


class Summary(Job):
    """A study without its definition, cheap enough to ask for every second."""

    name: str | None
    problem: str | None
    created: float = Field(description="Unix time.")
    paused: bool
    external: bool = Field(description="Whether its results come by ask and tell.")
    shaped: bool = Field(description="Whether its designs have outlines.")
    predictable: bool = Field(description="Whether it can give a prediction map.")
    objective: Objective
    features: list[Feature]
    fidelity: Fidelity | None
    budget: int
    evaluations: int
    samples: int
    failed: int
    focus: list[int]
    baseline: bool = Field(description="Whether it has a baseline with values.")
    origin: str | None = Field(description="The study whose designs it runs again.")
    seconds_left: float | None = Field(description="By its pace while it is being watched; null until that is known.")
    caveat: str | None


class Summaries(Page):
    studies: list[Summary]


class Forecast(Reply):
    """What a value's model expected of designs before they were evaluated, for the latest of them."""

    name: str
    samples: list[int]
    predicted: list[float]
    true: list[float]
    rmse: float


class Forecasts(Reply):
    forecasts: list[Forecast]
