"""The flow's dominant oscillations, by dynamic mode decomposition of its film."""

import warnings
from typing import NamedTuple

import numpy as np
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from pydmd import DMD

from illumap.arrays import Floats
from illumap.cfd.openair.plan import draw_buildings, draw_field, sign
from illumap.cfd.openair.view import View
from illumap.pictures import png

SHOWN = 3
RANK = 20


class Mode(NamedTuple):
    frequency: float
    amplitude: float
    """The root mean square of its part of the film."""
    pattern: Floats


def dominant(film: Floats, frame_time: float) -> list[Mode]:
    """The strongest first, each pair of conjugates once."""
    snapshots = film.reshape(len(film), -1).T
    rank = min(
        RANK, int(np.linalg.matrix_rank(snapshots.T @ snapshots)), len(film) - 1
    )  # PyDMD ignores a NumPy integer
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Input data condition number")  # a periodic flow has few modes
        dmd = DMD(svd_rank=max(1, rank), exact=True, opt=True).fit(snapshots)
    frequencies = np.angle(dmd.eigs) / (2 * np.pi * frame_time)
    amplitudes = np.sqrt(2 * np.mean(np.abs(dmd.dynamics) ** 2, axis=1) * np.mean(np.abs(dmd.modes) ** 2, axis=0))
    return [
        Mode(frequencies[i], amplitudes[i], (dmd.modes[:, i] * dmd.dynamics[i, -1]).real.reshape(film.shape[1:]))
        for i in np.argsort(-amplitudes)
        if frequencies[i] * frame_time * len(film) > 0.5  # or it is a drift
    ]


def picture(view: View) -> bytes:
    fields = view.fields
    modes = dominant(fields.film, fields.frame_time)[:SHOWN]
    panels = {"Mean vorticity": fields.film.mean(axis=0)}
    panels |= {f"Strouhal number {mode.frequency:.3f}, amplitude {mode.amplitude:.2g}": mode.pattern for mode in modes}

    def draw(figure: Figure) -> None:
        for index, (title, pattern) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(2, 2, index)
            norm = CenteredNorm(0, np.percentile(np.abs(pattern), 99.5) or 1)
            draw_field(axes, pattern, fields.film_placement, cmap="RdBu_r", norm=norm)
            draw_buildings(axes, view)
            axes.set(xlabel="x (m)", ylabel="y (m)")
            axes.set_title(title, fontsize=10)
        figure.suptitle("The dominant modes of the vorticity (DMD), each on its own colour scale")
        sign(figure, view)

    return png(draw, inches=(9, 9))
