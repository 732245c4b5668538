"""The maze's walls, and paths through it."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from illumap.contracts.maze import SIZE, Episode, walls
from illumap.pictures import png

NAMED = 10  # more paths than this are coloured by where they end, with no legend
FAINT = 600  # among them, paths longer than this fade, or those that circle would hide the rest


def draw_walls(axes: Axes) -> None:
    """With y pointing down."""
    axes.add_collection(PolyCollection(walls(), facecolors="#1b1b1b", zorder=4), False)
    axes.plot(SIZE / 2, SIZE / 2, "o", color="white", markeredgecolor="#1b1b1b", zorder=5)
    axes.yaxis.set_inverted(True)


def picture(name: str, episodes: Mapping[int, Episode]) -> bytes:
    """The episodes are those of the samples with these ids."""

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot(xlim=(0, SIZE), ylim=(0, SIZE), aspect=1, xlabel="x", ylabel="y")
        draw_walls(axes)
        named = len(episodes) <= NAMED
        for i, (id, episode) in enumerate(episodes.items()):
            bearing = np.arctan2(episode.y - SIZE / 2, episode.x - SIZE / 2) / (2 * np.pi) % 1
            colour = f"C{i}" if named else colormaps["turbo"](0.05 + 0.9 * bearing)
            label = f"Sample {id}: {episode.path_length:,.0f} long, in {episode.steps:,} steps"
            alpha = 1 if named else min(1, FAINT / (episode.path_length + 1))
            axes.plot(*np.transpose(episode.path or []), color=colour, linewidth=0.9, alpha=alpha, label=label)
            axes.plot(episode.x, episode.y, "o", color=colour, markersize=7 if named else 4, clip_on=False, zorder=6)
        if named and episodes:
            figure.legend(loc="outside lower center", ncols=2, frameon=False)
        paths = "a controller's path" if len(episodes) == 1 else f"the paths of {len(episodes)} controllers"
        axes.set_title(f"{name}: {paths}, from the centre to a dot", wrap=True)

    return png(draw, inches=(8, 8.4))
