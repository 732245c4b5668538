"""The map: each cell coloured by its design's objective, with the design's footprint where it has one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from illumap.arrays import Bools, Floats
from illumap.contracts.definitions import Feature, Objective
from illumap.contracts.results import Archive, Axis, Elite, PredictedElite
from illumap.contracts.simulations import CAVEAT
from illumap.contracts.studies import Study
from illumap.pictures import png
from illumap.search.plots.footprints import Footprints, fitted, plan
from illumap.search.plots.maze import draw_walls
from illumap.search.plots.tiles import Tiles, panels
from illumap.search.sites.shapes import shapes_of
from illumap.search.wording import is_the_baselines, runs

INK = "#1b1b1b"
THRESHOLD: dict[str, Any] = {"color": "#7a0177", "linewidth": 2.2}
SOLID: dict[str, Any] = {"facecolor": INK, "edgecolor": INK, "linewidth": 0.4}
HOLLOW: dict[str, Any] = {
    "facecolor": "white",
    "edgecolor": INK,
    "linewidth": 0.7,
    "linestyle": (0, (2, 1.2)),
}
PLOT: dict[str, Any] = {"facecolor": "none", "edgecolor": "#00000050", "linewidth": 0.4}
STAR: dict[str, Any] = {
    "marker": "*",
    "markersize": 15,
    "color": "#ffd92f",
    "markeredgecolor": INK,
    "linestyle": "none",
    "zorder": 4,
    "clip_on": False,
}
HATCH: dict[str, Any] = {"hatch": "////", "hatchcolor": "#00000040"}
SMALLEST_FOOTPRINT = 1 / 64  # of the panel; below it they would only darken the colours
SMALLEST_NUMBERED = 1 / 20
NUMBER: dict[str, Any] = {
    "fontsize": 6.5,
    "va": "top",
    "bbox": {"facecolor": "#ffffffc0", "edgecolor": "none", "pad": 0.6},
    "in_layout": False,
    "zorder": 3.5,
}
PLAN_INCHES = 2.8


class Designs(NamedTuple):
    objective: Floats
    passing: Bools
    """Within the threshold; a prediction only by more than its standard deviation."""
    ids: list[int]
    """Of the evaluated ones, which come first."""
    predicted: Bools
    footprints: Footprints | None


def picture(study: Study, archive: Archive, predictions: Sequence[PredictedElite]) -> bytes:
    evolution = study.definition.evolution
    archive = _cropped(archive) if evolution else archive  # few sizes of network occur, and few depths at each
    everything: list[Elite | PredictedElite] = [*archive.elites, *predictions]
    designs, placed = _designs(study, archive, everything), panels(archive, everything)
    columns = min(len(placed), 3 if len(placed) <= 6 else 5)
    rows = -(-len(placed) // columns)
    width, height = (11.5, 3.6 if len(archive.features) != 2 else 5.5 if evolution else 11)
    if len(placed) > 1:
        width, height = 4 * columns + 1.5, 3.8 * rows + 1.2
    site = study.definition.site
    (star, starred), maze = _star(study, archive), study.definition.maze

    def draw(figure: Figure) -> None:
        colours = _colours(
            archive.objective, designs.objective, log=bool(maze) and archive.objective.name == "path_length"
        )
        main: FigureBase = figure
        if site:
            halves = figure.add_gridspec(1, 2, width_ratios=[width, PLAN_INCHES])
            main = figure.add_subfigure(halves[0])
            plan(figure.add_subfigure(halves[1]).add_subplot(), site)
        all_axes = [main.add_subplot(rows, columns, i + 1) for i in range(len(placed))]
        for axes, shown in zip(all_axes, placed, strict=True):
            _panel(axes, archive, designs, placed[shown], colours)
            _scales(axes, [archive.features[i] for i in shown])
            if len(shown) == 2 and not evolution:
                axes.set_box_aspect(1)
            if len(shown) == 2 and star:
                axes.plot(*(star[i] for i in shown), **STAR)
            if not everything:
                axes.text(0.5, 0.5, _why_empty(study), transform=axes.transAxes, ha="center", va="center", wrap=True)
            if maze and [archive.features[i].name for i in shown] == ["x", "y"]:
                draw_walls(axes)
        bar = main.colorbar(colours, ax=all_axes, shrink=0.8, label=_label(archive.objective))
        if archive.objective.threshold is not None:
            bar.ax.axhline(archive.objective.threshold, **THRESHOLD)
        figure.suptitle(_title(study, archive), fontsize=12, wrap=True)
        _legend(figure, study, archive.objective, designs, starred if len(star) > 1 else None)

    return png(draw, inches=(width + PLAN_INCHES, max(height, 5)) if site else (width, height))


def _designs(study: Study, archive: Archive, everything: Sequence[Elite | PredictedElite]) -> Designs:
    objective = np.array([design.standing(archive.objective.name) for design in everything], float)
    drawn = len(archive.features) > 1 and len(everything) <= SMALLEST_FOOTPRINT**-2
    shapes = shapes_of(study.definition, [design.parameters for design in everything]) if drawn else None
    footprints = fitted(study.definition, shapes) if shapes else None
    aim, ids = archive.objective, [elite.id for elite in archive.elites]
    doubts = [d.predicted[aim.name].std if isinstance(d, PredictedElite) else 0 for d in everything]
    passing = np.array([aim.is_met(value) for value in objective - aim.sign * np.array(doubts)], bool)
    return Designs(objective, passing, ids, np.arange(len(everything)) >= len(ids), footprints)


def _cropped(archive: Archive) -> Archive:
    """With each axis of a grid cut to the bins from its first elite to its last."""
    features = []
    for i, feature in enumerate(archive.features):
        if feature.bins and not feature.log and (centres := [elite.centre[i] for elite in archive.elites]):
            step = ((feature.high or 0) - (feature.low or 0)) / feature.bins
            low, high = min(centres) - step / 2, max(centres) + step / 2
            feature = feature.model_copy(update={"low": low, "high": high, "bins": round((high - low) / step)})
        features.append(feature)
    return archive.model_copy(update={"features": features})


def _star(study: Study, archive: Archive) -> tuple[list[float], str]:
    """The features of the baseline or of an evolution's result, if all are known and on the map; and its label."""
    if study.definition.evolution and archive.objective.name == "fitness" and archive.objective.goal == "min":
        fittest = min(archive.elites, key=lambda elite: (elite.standing("fitness"), elite.id), default=None)
        return fittest.centre if fittest else [], "The fittest, which network.onnx holds"
    values = baseline.values if (baseline := study.definition.reference.baseline) else {}
    known = [(values.get(feature.name), feature) for feature in archive.features]
    within = [value for value, f in known if value is not None and (f.low or 0) <= value <= (f.high or 0)]
    return within if len(within) == len(known) else [], "The baseline's place"


def _why_empty(study: Study) -> str:
    if study.evaluations + study.given == study.failed:
        return "No design could be evaluated." if study.failed else "No design has been evaluated yet."
    limits = (
        f"{each.name} {sign} {bound:g}"
        for each in study.definition.constraints
        for sign, bound in (("≥", each.low), ("≤", each.high))
        if bound is not None
    )
    return f"No evaluated design has {' and '.join(limits) or 'these values'}."


def _colours(objective: Objective, values: Floats, *, log: bool) -> ScalarMappable:
    """Safe for colour-blind readers, and light enough to draw on."""
    threshold = objective.threshold
    span = np.append(values, [] if threshold is None else threshold)
    if not (len(span) and np.ptp(span)):
        span = np.array([objective.low, objective.high])
    low, high, order = span.min(), span.max(), objective.sign
    if threshold is None:
        scale = LogNorm(max(low, high / 300), high, clip=True) if log and high > 0 else Normalize(low, high)
        return ScalarMappable(scale, ListedColormap(colormaps["viridis"](np.linspace(0.25, 1, 256))[::order]))
    reach = max(threshold - low, high - threshold)  # on both sides, or a small miss would look as bad as can be
    norm = Normalize(threshold - reach, threshold + reach)
    shades = np.r_[0.14:0.4:128j, 0.6:0.86:128j]  # not the white middle, which would pass for an empty cell
    return ScalarMappable(norm, ListedColormap(colormaps["RdBu"](shades)[::order]))


def _panel(axes: Axes, archive: Archive, designs: Designs, placed: Tiles, colours: ScalarMappable) -> None:
    objective = archive.objective
    values, predicted = designs.objective[placed.shown], designs.predicted[placed.shown]
    rings = [shapely.get_coordinates(shape) for shape in placed.shapes]
    unit: dict[str, Any] = {"transform": axes.transAxes}

    for guessed in (False, True):
        which = np.flatnonzero(predicted == guessed)
        style: dict[str, Any] = {"edgecolor": "white", "linewidth": min(0.8, 16 * placed.size), **unit}
        fills = colours.to_rgba(values[which])
        style |= HATCH if guessed else {}
        axes.add_collection(PolyCollection([rings[i] for i in which], facecolors=fills, **style), False)
        if designs.footprints and placed.size >= SMALLEST_FOOTPRINT:
            paths, plot = designs.footprints
            centres, size = placed.centres[which], 0.88 * placed.size
            _stamp(axes, [plot] * len(which) if plot else [], centres, size, PLOT)
            _stamp(axes, [paths[i] for i in placed.shown[which]], centres, size, HOLLOW if guessed else SOLID)

    if designs.footprints and placed.size >= SMALLEST_NUMBERED and len(archive.features) == 2:
        for i in np.flatnonzero(~predicted):
            left, top = placed.centres[i] + 0.47 * placed.size * np.array([-1, 1])
            axes.text(left, top, str(designs.ids[placed.shown[i]]), **NUMBER, **unit)

    if objective.threshold is not None:
        passing = [shape for shape, i in zip(placed.shapes, placed.shown, strict=True) if designs.passing[i]]
        borders = shapely.get_rings(shapely.get_parts(shapely.union_all(passing, grid_size=1e-9)))
        lines = [shapely.get_coordinates(border) for border in borders]
        axes.add_collection(
            LineCollection(lines, clip_on=False, zorder=3, joinstyle="miter", **THRESHOLD, **unit), False
        )


def _scales(axes: Axes, features: Sequence[Axis]) -> None:
    axes.set(facecolor="#f1f1f1")
    if len(features) == 1:
        axes.set_yticks([])
    for xy, axis, feature in zip("xy", (axes.xaxis, axes.yaxis), features, strict=False):
        axes.set(**{f"{xy}scale": "log" if feature.log else "linear", f"{xy}lim": (feature.low, feature.high)})
        axis.set_label_text(_label(feature))
        if feature.integer and not feature.log:
            axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def _stamp(axes: Axes, paths: Sequence[Path], centres: Floats, size: float, style: dict[str, Any]) -> None:
    placed = [Path(centre + size * np.asarray(p.vertices), p.codes) for p, centre in zip(paths, centres, strict=False)]
    axes.add_collection(PathCollection(placed, transform=axes.transAxes, **style), False)


def _legend(figure: Figure, study: Study, objective: Objective, designs: Designs, starred: str | None) -> None:
    evaluated = "Simulated" if study.definition.simulation else "Evaluated"
    shaped = designs.footprints is not None
    handles: list[Patch | Line2D] = [
        Patch(facecolor=INK if shaped else "#8fb8d8", label=f"{evaluated} ({(~designs.predicted).sum():,})")
    ]
    if designs.predicted.any():
        label = f"Predicted only ({designs.predicted.sum():,})"
        handles.append(Patch(label=label, **HATCH, **HOLLOW))
    if objective.threshold is not None:
        within = f"{objective.name} {'≥' if objective.goal == 'max' else '≤'} {objective.threshold:.4g}"
        kind = "Within the nuisance threshold" if study.definition.simulation else "Within the threshold"
        kind = "No worse than the baseline" if is_the_baselines(study.definition, objective) else kind
        within += " (predictions: by over 1σ)" * bool(designs.predicted.any())
        handles.append(Line2D([], [], label=f"{kind}, {within}", **THRESHOLD))
    if starred:
        handles.append(Line2D([], [], label=starred, **STAR))
    note = "Designs beyond an axis's range stand in its edge cells."
    if any(axes.texts for axes in figure.axes if axes.get_xlabel()) and designs.ids:
        note = f"Numbers are designs' ids. {note}"
    if simulation := study.definition.simulation:
        if not simulation.site:
            note = f"The wind blows upward. {note}"
        elif designs.footprints:
            note = f"Footprints are to one scale, {'on the plot' if designs.footprints.plot else 'centred'}. {note}"
        note += f"\n{CAVEAT}"
    legend = figure.legend(
        handles=handles, loc="outside lower center", ncols=4, frameon=False, title=note, title_fontsize=9
    )
    legend.get_title().set_multialignment("center")


def _title(study: Study, archive: Archive) -> str:
    definition, objective = study.definition, archive.objective
    spent = runs(study.evaluations, definition.simulation) + f" and {study.given:,} earlier" * bool(study.given)
    best = f"the {'highest' if objective.goal == 'max' else 'lowest'} {objective.name} in each cell"
    if definition.evolution and (objective.name, objective.goal) == ("fitness", "min"):
        best = "the fittest network in each cell"
    return f"{definition.name or 'Study'}: {best}, from {spent}"


def _label(axis: Objective | Feature) -> str:
    return axis.label or axis.name
