"""A footprint's picture, with a scale bar and north."""

import numpy as np
import shapely
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch

from illumap.contracts.footprints import FootprintSummary
from illumap.pictures import path_of, png

INK = "#222222"


def preview(footprint: FootprintSummary, shape: shapely.MultiPolygon) -> bytes:
    def draw(figure: Figure) -> None:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0.04, 0.0, 0.92, 0.92), aspect=1)
        axes.set_axis_off()
        left, bottom, right, top = shape.bounds
        across, middle = max(right - left, top - bottom), np.array([left + right, bottom + top]) / 2
        axes.add_artist(PathPatch(path_of(shape, middle, across), facecolor="#9db4c8", edgecolor=INK, linewidth=0.7))
        axes.set(xlim=(-0.6, 0.6), ylim=(-0.67, 0.53))

        power = 10 ** np.floor(np.log10(across / 2.5))
        bar = max(step * power for step in (1, 2, 5) if step * power <= across / 2.499)
        axes.plot([-0.5, -0.5 + bar / across], [-0.62, -0.62], color=INK, linewidth=3, solid_capstyle="butt")
        axes.text(-0.5, -0.6, f"{bar:g} m")
        axes.annotate("", (0.5, -0.54), (0.5, -0.64), arrowprops={"arrowstyle": "-|>", "color": INK})
        axes.text(0.48, -0.6, "True north" if footprint.frame.crs else "North, unless the site turns it", ha="right")

        size = " x ".join(map(_rounded, footprint.extent_m))
        figure.text(0.5, 0.96, footprint.name[:50], ha="center", weight="bold")
        figure.text(0.5, 0.925, f"{_rounded(footprint.area_m2)} m², {size} m", ha="center")

    return png(draw, inches=(5, 5))


def _rounded(number: float) -> str:
    return f"{number:,.1f}" if number >= 10 else f"{number:.3g}"
