"""One direction's fields, in the drawing's metres and axes."""

import io
import tempfile
from pathlib import Path

import numpy as np
import shapely
from pyevtk.hl import gridToVTK

from illumap.cfd.openair.domain import centres
from illumap.cfd.openair.view import View


def npz(view: View) -> bytes:
    fields = view.fields
    x, y = centres(fields.film_placement, fields.film.shape[1:])
    film = {
        "film": np.float32(fields.film),
        "film_x": x,
        "film_y": y,
        "film_time": np.arange(len(fields.film)) * fields.frame_time,
    }
    np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **_cells(view), **film)
    return file.getvalue()


def vtk(view: View) -> bytes:
    """A structured grid, since it is turned with the wind."""
    cells = {name: np.ascontiguousarray(values[..., None]) for name, values in _cells(view).items()}
    x, y, ux, uy = (cells.pop(name) for name in ("x", "y", "ux", "uy"))
    cells |= {"solid": cells["solid"].astype(np.uint8), "velocity": (ux, uy, np.zeros_like(ux))}  # type: ignore[dict-item]
    with tempfile.TemporaryDirectory() as folder:
        return Path(gridToVTK(f"{folder}/fields", x, y, np.zeros_like(x), pointData=cells)).read_bytes()


def _cells(view: View) -> dict[str, np.ndarray]:
    fields = view.fields
    x, y = centres(fields.placement, fields.speedup.shape)
    solid = shapely.intersects_xy(view.scene.buildings, x, y)
    ux, uy = np.tensordot(fields.placement[:2].T / view.result.cell_m, fields.velocity * ~solid, 1)
    return {"x": x, "y": y, "solid": solid, "ux": ux, "uy": uy, "speedup": fields.speedup, "gust": fields.gust}
