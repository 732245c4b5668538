"""What is kept of a run besides its means."""

import io
from typing import NamedTuple, Self

import numpy as np

from illumap.arrays import Floats, Ints
from illumap.cfd.solver import Flow, Run

LEVELS = 254
SOLID = 255


class Recording(NamedTuple):
    step: Ints
    u_max: Floats
    enstrophy: Floats
    speed: Floats
    """(nx, ny) at the last step, over the inflow's; NaN in the building. Stored only as finely as a picture needs."""

    @classmethod
    def of(cls, flow: Flow, run: Run) -> Self:
        speed = np.where(flow.solid, np.nan, np.hypot(*run.velocity) / flow.speed)
        return cls(run.step, run.u_max.astype(float), run.enstrophy.astype(float), speed)

    def to_bytes(self) -> bytes:
        top = np.nanmax(self.speed)
        levels = np.nan_to_num(np.rint(self.speed / top * LEVELS), nan=SOLID).astype(np.uint8)
        file = io.BytesIO()
        np.savez_compressed(file, step=self.step, u_max=self.u_max, enstrophy=self.enstrophy, levels=levels, top=top)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = np.load(io.BytesIO(data))
        speed = np.where(arrays["levels"] == SOLID, np.nan, arrays["levels"] / LEVELS * arrays["top"])
        return cls(arrays["step"], arrays["u_max"], arrays["enstrophy"], speed)
