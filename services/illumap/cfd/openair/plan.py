"""The site in plan, as every picture shows it: the drawing's own axes, in metres."""

from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import PathPatch
from matplotlib.text import OffsetFrom
from matplotlib.transforms import Affine2D

from illumap.arrays import Floats
from illumap.cfd.openair.view import View
from illumap.contracts.simulations import CAVEAT
from illumap.frames import heading
from illumap.pictures import path_of

BUILDING = {"facecolor": "#f4f1ea", "edgecolor": "#222222", "linewidth": 1}
NEIGHBOUR = {"facecolor": "#a9a9a9", "edgecolor": "#222222", "linewidth": 0.6}
OUTLINE = {"fill": False, "edgecolor": "#222222", "linewidth": 0.8}


def draw_field(axes: Axes, field: Floats, placement: Floats, **colours: Any) -> AxesImage:
    """A field on the wind's grid, turned back onto the drawing."""
    turn = Affine2D(np.vstack([placement.T, (0, 0, 1)]))
    image = axes.imshow(field.T, origin="lower", interpolation="bicubic", transform=turn + axes.transData, **colours)
    corners = turn.transform(np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * field.shape - 0.5)
    (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.ticklabel_format(style="plain", useOffset=False)
    return image


def draw_buildings(axes: Axes, view: View) -> None:
    patch(axes, view.scene.neighbours, **NEIGHBOUR)
    patch(axes, view.scene.shape, **BUILDING)


def draw_site(axes: Axes, view: View) -> None:
    """The buildings, the plot, the zones, north and the wind."""
    scene = view.scene
    draw_buildings(axes, view)
    patch(axes, scene.plot, **OUTLINE, linestyle=(0, (6, 2, 1, 2)))
    for name, zone in scene.zones.items():
        patch(axes, zone, **OUTLINE, linestyle=":")
        box = {"facecolor": "white", "alpha": 0.7, "pad": 1, "linewidth": 0}
        at = zone.representative_point().x, zone.bounds[3]
        axes.annotate(name[:30], at, (0, 3), textcoords="offset points", ha="center", fontsize=8, bbox=box)
    _arrow(axes, "N", scene.north, -26)
    _arrow(axes, "Wind", scene.north + view.wind.direction + 180, -72)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    if view.close:
        ends = shapely.total_bounds([scene.shape, scene.plot, scene.baseline, *scene.zones.values()]).reshape(2, 2)
        (x, y), reach = ends.mean(axis=0), np.ptp(ends, axis=0).max() / 2 + scene.width
        axes.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach))


def sign(figure: Figure, view: View) -> None:
    """What was simulated, and what it can't tell."""
    result = view.result
    among = f" ({view.wind.weight:.0%} of the time)" if len(result.directions) > 1 else ""
    run = f"Wind from {view.wind.direction:g}°{among}; {result.fidelity} fidelity, with cells of {result.cell_m:.3g} m."
    figure.supxlabel(f"{run}\n{CAVEAT.replace('. ', '.' + chr(10))}", fontsize=8, color="#444444")


def patch(axes: Axes, region: shapely.MultiPolygon, **style: Any) -> None:
    axes.add_artist(PathPatch(path_of(region), zorder=3, **style))


def _arrow(axes: Axes, label: str, bearing: float, height: float) -> None:
    """In the top right corner, so many points below it."""
    along = 11 * heading(bearing)
    middle, coordinates = np.array([-26, height]), OffsetFrom(axes, (1, 1))
    box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    axes.annotate(
        f"\n\n{label:^7}", middle - (0, 4), xycoords=coordinates, ha="center", va="center", bbox=box, zorder=5
    )
    arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 0, "shrinkB": 0}
    axes.annotate(
        "", middle + along + (0, 2), middle - along + (0, 2), xycoords=coordinates, arrowprops=arrow, zorder=6
    )
