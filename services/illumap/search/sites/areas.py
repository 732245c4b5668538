"""The floor areas that a study searches: the user's limits, cut to what its designs can reach."""

import numpy as np

from illumap.contracts.definitions import Limits, StudyRequest
from illumap.errors import Refusal
from illumap.search.sites.families import Variations

FIELD = "designs.area"
FULLEST = 0.95  # of the ground; beyond it every polygon is the ground itself
SMALLEST = 1e-4
RUNGS = 9


def wished(request: StudyRequest) -> Limits:
    """A constraint on the area is a limit too, since a design beyond it would be simulated in vain."""
    named = [item for item in (*request.constraints, *(request.parameters or ())) if item.name == "area"]
    given = [*named, request.designs.area if request.designs else Limits()]
    low = max((item.low for item in given if item.low is not None and item.low > 0), default=None)
    high = min((item.high for item in given if item.high is not None), default=None)
    if high is not None and (high <= 0 or (low or 0) > high):
        raise Refusal(f"no area is both above {low or 0:g} and below {high:g} m²", field=FIELD)
    return Limits.model_construct(low=low, high=high)


def for_polygons(limits: Limits, ground: float) -> Limits:
    most = _rounded(FULLEST * ground)
    low, high = _completed(limits, 0.1 * ground, 0.6 * ground, spread=2)
    if low > most:
        raise Refusal(
            f"{ground:,.6g} m² of the plot can be built on, and a design takes at most {most:,g} m² of it; "
            "ask for less than that",
            field=FIELD,
        )
    return _checked(low, min(high, most), ground)


def for_variations(limits: Limits, family: Variations) -> Limits:
    own = family.own.area
    low, high = _completed(limits, 0.8 * own, 1.2 * own, spread=1.25)
    _checked(low, high, family.ground.area)
    nearest = min(max(own, low), high)
    if not family.reaches(nearest):
        raise Refusal(
            f"the footprint has {own:,.6g} m², and at {nearest:,g} m² it doesn't fit whole on the "
            f"{family.ground.area:,.6g} m² that can be built on; ask for an area nearer its own",
            field=FIELD,
        )

    def reached(end: float) -> float:
        rungs = [end, *map(_rounded, np.linspace(min(end, family.ground.area), nearest, RUNGS))]
        within = (area for area in rungs if min(end, nearest) <= area <= max(end, nearest))
        return next(filter(family.reaches, within), nearest)

    return Limits(low=reached(low), high=reached(high))


def _completed(limits: Limits, low: float, high: float, *, spread: float) -> tuple[float, float]:
    low = limits.low or _rounded(min(low, (limits.high or high) / spread))
    return low, limits.high or _rounded(max(high, low * spread))


def _checked(low: float, high: float, ground: float) -> Limits:
    if low < SMALLEST * ground:
        raise Refusal(
            f"{low:g} m² is less than {SMALLEST:.2%} of the {ground:,.6g} m² that can be built on; "
            "give areas in m², and check the plot's units",
            field=FIELD,
        )
    return Limits.model_construct(low=low, high=high)


def _rounded(area: float) -> float:
    return float(f"{area:.3g}")
