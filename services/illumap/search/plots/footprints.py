"""Footprints in a map's cells, and the plan of their site."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from illumap.contracts.definitions import Definition
from illumap.contracts.sites import Region, Site
from illumap.frames import heading
from illumap.pictures import path_of
from illumap.search.sites.ground import geometry_of

LEGIBLE = 0.4  # of a cell; if the largest design would be smaller in its place on the plot, all are centred
PLAN: dict[str, dict[str, Any]] = {
    "Plot": {"facecolor": "#f1f1f1", "edgecolor": "#555555", "linestyle": "--"},
    "Neighbours": {"facecolor": "#aaaaaa", "edgecolor": "none"},
    "Zones": {"facecolor": "#5aae6180", "edgecolor": "#1b7837"},
    "Baseline": {"facecolor": "#1b1b1b", "edgecolor": "none"},
}


class Footprints(NamedTuple):
    """All at one scale, within a unit square around the origin."""

    paths: list[Path]
    plot: Path | None
    """Where they stand in their places on it."""


def fitted(definition: Definition, shapes: Sequence[shapely.MultiPolygon]) -> Footprints:
    corners = np.nan_to_num(shapely.bounds(shapes)).reshape(-1, 2, 2)
    centres, size = corners.mean(axis=1), 1.0  # the thesis's polygons are models of 1 x 1 m
    if (site := definition.site) and site.plot:
        plot, size = geometry_of(site.plot), np.ptp(corners, axis=1).max()
        ends = np.reshape(plot.bounds, (2, 2))
        centre, whole = ends.mean(axis=0), np.ptp(ends, axis=0).max()
        if size >= LEGIBLE * whole:
            return Footprints([path_of(shape, centre, whole) for shape in shapes], path_of(plot, centre, whole))
    return Footprints([path_of(shape, centre, size) for shape, centre in zip(shapes, centres, strict=True)], None)


def plan(axes: Axes, site: Site) -> None:
    """The plot and what lies near it, with an arrow for each wind."""
    assert site.plot
    regions: dict[str, Sequence[Region | None]] = {
        "Plot": [site.plot],
        "Neighbours": site.neighbours,
        "Baseline": [site.baseline],
        "Zones": site.zones,
    }
    groups = {name: [geometry_of(r) for r in group if r] for name, group in regions.items()}
    ends = shapely.total_bounds([*groups["Plot"], *groups["Baseline"], *groups["Zones"]]).reshape(2, 2)
    centre, size = ends.mean(axis=0), np.ptp(ends, axis=0).max()
    for name, shapes in groups.items():
        for i, shape in enumerate(shapes):
            axes.add_patch(PathPatch(path_of(shape, centre), label="" if i else name, linewidth=0.8, **PLAN[name]))

    reach, strongest = 1.1 * size, max(wind.weight for wind in site.wind)
    for wind in site.wind:
        if share := wind.weight / strongest:
            source = heading(site.north + wind.direction) * reach
            arrow = {"arrowstyle": "-|>", "color": "#2166ac", "linewidth": 0.5 + 1.5 * share, "shrinkA": 0}
            axes.annotate("", source * 0.66, source * (0.75 + 0.23 * share), arrowprops=arrow)
    corner, north = np.array([0.86, 0.84]) * reach, 0.1 * reach * heading(site.north)
    arrow = {"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0}
    axes.annotate("N", corner + north, corner - north, arrowprops=arrow, ha="center", va="center", fontsize=8)
    axes.plot([], [], color="#2166ac", marker=">", markersize=4, label="Wind")
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect=1, yticks=[])
    axes.set_title("The site (m)", fontsize=10)
    axes.tick_params(labelsize=8)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=2, frameon=False, fontsize=8, columnspacing=1)
