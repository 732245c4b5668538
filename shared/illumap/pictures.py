"""Drawing a PNG from any thread."""

import io
import math
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import matplotlib
import shapely
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.ticker import AutoLocator, LogLocator, NullFormatter

from illumap.arrays import Floats

STYLE = {
    "text.parse_math": False,  # users' names stay text
    "font.size": 10,
    "axes.edgecolor": "#555555",
    "figure.constrained_layout.use": True,
}

_lock = threading.Lock()  # Matplotlib's settings and font cache are global


@contextmanager
def drawing(inches: tuple[float, float], *, dpi: int = 150) -> Iterator[tuple[Figure, FigureCanvasAgg]]:
    with _lock, matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=inches, dpi=dpi)
        yield figure, FigureCanvasAgg(figure)


def png(draw: Callable[[Figure], object], *, inches: tuple[float, float]) -> bytes:
    with drawing(inches) as (figure, canvas):
        draw(figure)
        _plain_logs(figure)
        canvas.print_png(file := io.BytesIO())  # `savefig` would go through the figure twice
    return file.getvalue()


def _plain_logs(figure: Figure) -> None:
    """Matplotlib labels a log axis in its maths notation, which is switched off."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis) if axis.get_scale() == "log"):
        low, high = axis.get_view_interval()
        decades = abs(math.log10(high / low))
        axis.set_major_locator(AutoLocator() if decades < 1 else LogLocator(subs=(1, 2, 5) if decades < 4 else (1,)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def path_of(shape: shapely.Geometry, origin: Floats | float = 0, unit: float = 1) -> Path:
    """Holes run the other way round, which leaves them unfilled."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    return Path.make_compound_path(*(Path((shapely.get_coordinates(r) - origin) / unit, closed=True) for r in rings))
