"""Drawing a PNG from any thread."""

import io
import threading
import warnings
from collections.abc import Callable

import matplotlib
from matplotlib.figure import Figure

STYLE = {
    "text.parse_math": False,  # users' names stay text
    "font.size": 10,
    "axes.edgecolor": "#555555",
    "figure.constrained_layout.use": True,
}

_lock = threading.Lock()  # Matplotlib's settings and font cache are global


def png(draw: Callable[[Figure], None], *, inches: tuple[float, float]) -> bytes:
    with _lock, matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=inches, dpi=150)
        draw(figure)
        figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()
