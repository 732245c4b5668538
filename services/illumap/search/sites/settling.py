"""What `wind` fills in from its site. The result refers to no upload, and settling it again changes nothing."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import shapely
from pydantic import ValidationError

from illumap.contracts.definitions import MAX_DESIGN_POINTS, Designs, Limits, Parameter, StudyRequest
from illumap.contracts.footprints import Footprint, Frame
from illumap.contracts.simulations import Settings
from illumap.contracts.sites import Region, Site
from illumap.errors import Refusal, refusal_of
from illumap.frames import from_metres
from illumap.regions import place, polygons_of
from illumap.search.problems.wind import BASELINE_BLOCK, RANGES, SQUARE_PLOT
from illumap.search.sites import access, areas
from illumap.search.sites.families import Bounds, Variations, family_on, own_on
from illumap.search.sites.ground import (
    BASELINE,
    NEIGHBOURS,
    OWN,
    PLOT,
    ZONES,
    Geometries,
    geometry_of,
    ground_of,
    listed,
    regions_of,
)
from illumap.search.sites.measures import is_speedup, kind_of, label_of

ON_THE_GROUND = 0.95  # of the user's footprint, at least
LONGEST_ZONE_NAME = 160  # leaves room in a value's name

Lookup = Callable[[str], Footprint]


def settle(request: StudyRequest, footprint: Lookup) -> dict[str, Any]:
    """Fields of the definition."""
    try:
        return _settled(request, footprint)
    except ValidationError as invalid:
        raise refusal_of(invalid, within="simulation.site") from None


def _settled(request: StudyRequest, footprint: Lookup) -> dict[str, Any]:
    settings, designs = request.simulation or Settings(preset="open"), request.designs or Designs()
    site = settings.site or Site()
    stock = settings.model_copy(update={"steps": None, "engine": "auto", "threshold": None, "fidelity": None})
    is_stock = stock == Settings(preset="open") and designs == Designs() and settings.fidelity in (None, "draft")
    if designs.move is None:
        designs = designs.model_copy(update={"move": site.plot is not None})
    site, designs = _resolved(_with_a_plot(site, designs), designs, footprint)

    geometries = {field: geometry_of(region) for field, region in regions_of(site, designs).items()}
    designs = _with_access(designs, geometries)
    limits = _areas(areas.wished(request), geometries, designs)
    assert limits.low and limits.high
    designs = designs.model_copy(update={"area": limits})
    sized: Bounds = {"area": (limits.low, limits.high)} if limits.low < limits.high else {}
    parameters = _narrowed(family_on(geometries, designs).bounds(), request.parameters or [])
    parameters += (Parameter(name=name, low=low, high=high) for name, (low, high) in sized.items())

    ranges = RANGES if is_stock and request.parameters is None else {}
    objective: dict[str, Any] = {"name": "speedup", "goal": "min", **ranges.get("speedup", {})}
    features: list[dict[str, Any]] = [
        {"name": name, **ranges.get(name, {})} for name in ("area" if sized else "perimeter", "turbulence")
    ]
    objective = request.objective.model_dump() if request.objective else objective
    features = [feature.model_dump() for feature in request.features] if request.features else features

    threshold = settings.threshold
    if is_speedup(objective["name"]) and objective["goal"] == "min":
        if objective.get("threshold") is None:
            objective["threshold"] = threshold
        elif threshold is None and 0 < objective["threshold"] <= 10:
            threshold = objective["threshold"]
    needed = [objective["name"], *(f["name"] for f in features), *(c.name for c in request.constraints)]
    if threshold is None and site.baseline is None and any(kind_of(name).startswith("area_above") for name in needed):
        raise Refusal("area_above needs a threshold; give one, or a baseline on the site", field="simulation.threshold")

    width = settings.width or float(f"{math.sqrt(limits.high):.3g}")
    settings = settings.settled("draft").model_copy(update={"site": site, "width": width, "threshold": threshold})
    return {
        "parameters": [parameter.model_dump() for parameter in parameters],
        "objective": _labelled(objective, threshold),
        "features": [_labelled(feature, threshold) for feature in features],
        "simulation": settings.model_dump(),
        "designs": designs.model_dump(),
    }


def _with_a_plot(site: Site, designs: Designs) -> Site:
    for i, zone in enumerate(site.zones):
        if len(zone.name) > LONGEST_ZONE_NAME:
            raise Refusal(f"use at most {LONGEST_ZONE_NAME} characters", field=f"{ZONES}.{i}.name")
    if site.plot is not None:
        return site.model_copy(update={"baseline": site.baseline or designs.footprint})
    if regions_of(site, designs):
        raise Refusal("a study on your own site needs the plot that its designs stay within", field=PLOT)
    return site.model_copy(update={"plot": Region(outline=SQUARE_PLOT), "baseline": Region(outline=BASELINE_BLOCK)})


def _resolved(site: Site, designs: Designs, footprint: Lookup) -> tuple[Site, Designs]:
    """With every region as valid polygons, in one order."""
    regions = regions_of(site, designs)
    placed = place(regions, footprint)
    uploaded = any(region.footprint for region in regions.values())
    frame = placed.frame if uploaded else designs.frame or Frame()
    if frame.crs and not uploaded:
        _check_map(placed.geometries[PLOT], frame)
    for field, geometry in placed.geometries.items():
        polygons = {"outline": None, "footprint": None, "polygons": polygons_of(shapely.normalize(geometry))}
        regions[field] = regions[field].model_copy(update=polygons)
    update = {
        "plot": regions[PLOT],
        "baseline": regions.get(BASELINE),
        "neighbours": [regions[f"{NEIGHBOURS}.{i}"] for i in range(len(site.neighbours))],
        "zones": [regions[f"{ZONES}.{i}"] for i in range(len(site.zones))],
    }
    return site.model_copy(update=update), designs.model_copy(update={"footprint": regions.get(OWN), "frame": frame})


def _check_map(plot: shapely.MultiPolygon, frame: Frame) -> None:
    from pyproj.exceptions import ProjError  # slow to import

    with suppress(ProjError):
        if all(map(math.isfinite, from_metres(plot, frame).bounds)):
            return
    raise Refusal(f"the plot has no place in {frame.crs}; copy a footprint's frame", field="designs.frame")


def _with_access(designs: Designs, geometries: Geometries) -> Designs:
    """Only where it is needed. A variation keeps to its footprint, which a way might cut."""
    if (
        "access" in designs.model_fields_set
        or designs.cover_zones
        or designs.footprint
        or not listed(geometries, ZONES)
    ):
        return designs
    opened = designs.model_copy(update={"access": float(f"{access.WIDTH * math.sqrt(geometries[PLOT].area):.2g}")})
    return designs if ground_of(geometries, opened).equals(ground_of(geometries, designs)) else opened


def _areas(limits: Limits, geometries: Geometries, designs: Designs) -> Limits:
    ground = ground_of(geometries, designs)
    _check_points(ground, PLOT)
    if OWN not in geometries:
        return areas.for_polygons(limits, ground.area)
    drawn, own = geometries[OWN], own_on(ground, geometries)
    remedy = "move it, check each file's units and origin, or lessen designs.setback"
    if own.area < ON_THE_GROUND * drawn.area:
        raise Refusal(
            f"only {own.area / drawn.area:.0%} of it lies on the plot and clear of the neighbours; {remedy}", field=OWN
        )
    if len(own.geoms) != len(drawn.geoms) or _holes(own) < _holes(drawn):
        raise Refusal(f"the plot's boundary or a neighbour cuts through it; {remedy}", field=OWN)
    _check_points(own, OWN)
    return areas.for_variations(limits, Variations(ground, designs, own))


def _holes(shape: shapely.MultiPolygon) -> int:
    return sum(len(part.interiors) for part in shape.geoms)


def _check_points(shape: shapely.MultiPolygon, field: str) -> None:
    if (points := shapely.get_num_coordinates(shape)) > MAX_DESIGN_POINTS:
        raise Refusal(f"it has {points:,} corners and a study takes {MAX_DESIGN_POINTS:,}; simplify it", field=field)


def _narrowed(bounds: Bounds, given: list[Parameter]) -> list[Parameter]:
    parameters = {name: Parameter(name=name, low=low, high=high) for name, (low, high) in bounds.items()}
    for i, parameter in enumerate(given):
        if parameter.name == "area" and not parameter.choices:
            continue
        if parameter.name not in bounds:
            others = ", ".join(list(bounds)[16:] + ["area"])  # noqa: RUF005
            raise Refusal(f"these designs have r0 to r7, a0 to a7, {others}", field=f"parameters.{i}.name")
        low, high = bounds[parameter.name]
        if parameter.low is None or parameter.high is None or parameter.low < low or parameter.high > high:
            raise Refusal(f"give {parameter.name} a range within [{low:g}, {high:g}]", field=f"parameters.{i}")
        parameters[parameter.name] = parameter
    return list(parameters.values())


def _labelled(axis: dict[str, Any], threshold: float | None) -> dict[str, Any]:
    return axis | {"label": axis.get("label") or label_of(axis["name"], threshold)}
