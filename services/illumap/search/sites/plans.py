"""A site and its designs as SVG paths."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from illumap.contracts.charts import Outline, Place, Plan
from illumap.contracts.definitions import Definition
from illumap.contracts.sites import Region
from illumap.search.sites.ground import geometry_of

DETAIL = 1e-3  # of a shape's size: about a pixel when it fills the screen


def plan_of(definition: Definition) -> Plan:
    if not (site := definition.site):
        return Plan()
    named: list[tuple[str, str, Region | None]] = [("plot", "Plot", site.plot), ("baseline", "Baseline", site.baseline)]
    named += [("neighbour", "Neighbour", region) for region in site.neighbours]
    named += [("zone", zone.name, zone) for zone in site.zones]
    places = [
        Place.model_validate({"kind": kind, "name": name, "outline": outlines(definition, [geometry_of(region)])[0]})
        for kind, name, region in named
        if region
    ]
    return Plan(places=places, north=site.north, wind=site.wind)


def outlines(definition: Definition, shapes: Sequence[shapely.MultiPolygon]) -> list[Outline | None]:
    """None for an empty shape."""
    origin = np.zeros(2)
    if (site := definition.site) and site.plot:  # a browser draws in single precision, too coarse for a map's metres
        origin = np.reshape(geometry_of(site.plot).bounds, (2, 2)).mean(axis=0)
    moved = shapely.transform(np.array(shapes, dtype=object), lambda points: points - origin)
    return [None if shape.is_empty else _outline(shape) for shape in moved]


def _outline(shape: shapely.MultiPolygon) -> Outline:
    left, bottom, right, top = bounds = shape.bounds
    detail = DETAIL * max(right - left, top - bottom)
    digits = math.ceil(-math.log10(detail))
    rings = shapely.get_rings(shapely.get_parts(shape.simplify(detail)))
    points = (shapely.get_coordinates(ring)[:-1].round(digits).ravel().tolist() for ring in rings)
    return Outline(path="".join(f"M{' '.join(map(str, each))}Z" for each in points), bounds=bounds)
