"""A site's regions as geometry, and the ground that is left to build on."""

import math
from collections.abc import Mapping

import shapely

from illumap.contracts.definitions import Designs
from illumap.contracts.sites import Region, Site
from illumap.errors import Refusal
from illumap.regions import areas_of
from illumap.search.sites.access import ways

PLOT, BASELINE, OWN = "simulation.site.plot", "simulation.site.baseline", "designs.footprint"
NEIGHBOURS, ZONES = "simulation.site.neighbours", "simulation.site.zones"
MARGIN = 1e-4  # of the plot's size, so that a design stays inside through rounding and a change of projection

Geometries = Mapping[str, shapely.MultiPolygon]


def regions_of(site: Site, designs: Designs) -> dict[str, Region]:
    """By their fields."""
    regions = {PLOT: site.plot, OWN: designs.footprint, BASELINE: site.baseline}
    regions |= {f"{NEIGHBOURS}.{i}": region for i, region in enumerate(site.neighbours)}
    regions |= {f"{ZONES}.{i}": region for i, region in enumerate(site.zones)}
    return {field: region for field, region in regions.items() if region is not None}


def geometry_of(region: Region) -> shapely.MultiPolygon:
    """Of a region that a study has settled."""
    return shapely.MultiPolygon([(polygon.outline, polygon.holes) for polygon in region.polygons or ()])


def listed(geometries: Geometries, field: str) -> list[shapely.MultiPolygon]:
    return [geometry for name, geometry in geometries.items() if name.startswith(f"{field}.")]


def margin_of(geometries: Geometries) -> float:
    return MARGIN * math.sqrt(geometries[PLOT].area)


def ground_of(geometries: Geometries, designs: Designs) -> shapely.MultiPolygon:
    """The plot less its setback, the neighbours, and what the user's own footprint leaves open of the zones,
    with the ways to them."""
    margin = margin_of(geometries)
    ground = _left(_inset(geometries[PLOT], designs.setback), "this leaves nothing of the plot", "designs.setback")
    neighbours = shapely.union_all(listed(geometries, NEIGHBOURS))
    ground = _left(ground - neighbours, "they cover the whole plot; leave out the building on it", NEIGHBOURS)
    if not designs.cover_zones:
        zones = shapely.union_all(listed(geometries, ZONES)) - geometries.get(OWN, shapely.Polygon())
        ground = _left(
            ground - zones, "they cover the whole plot; make them smaller, or set designs.cover_zones", ZONES
        )
    if designs.access:
        free = ways(shapely.union_all(listed(geometries, ZONES)), ground, neighbours, designs.access)
        ground = _left(ground - free, "the ways to the zones cover the whole plot", "designs.access")
    return _left(_inset(ground, margin).simplify(margin / 2), "it is too thin to build on", PLOT)


def _inset(geometry: shapely.Geometry, distance: float) -> shapely.Geometry:
    return geometry.buffer(-distance, join_style="mitre") if distance else geometry


def _left(geometry: shapely.Geometry, cause: str, field: str) -> shapely.MultiPolygon:
    if (left := areas_of(geometry)).is_empty:
        raise Refusal(cause, field=field)
    return left
