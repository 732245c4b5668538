"""When a run is sampled, and how long it may take."""

from typing import NamedTuple

from illumap.cfd.openair.domain import Domain
from illumap.cfd.solver.open_air import LEVELS, SPEED

MIN_BLOCKS = 8
SETTLING, BLOCK = 30, 15  # passes
SAMPLE, FRAME = 0.8, 0.2  # passes between two of them
FRAMES = 64


class Schedule(NamedTuple):
    interval: int  # steps between samples
    settling: int  # samples
    block: int
    least: int  # samples to average
    most: int
    frames: int
    frame_interval: int

    @classmethod
    def of(cls, domain: Domain, steps: int | None) -> "Schedule":
        """With `steps`, about so many are taken: the first half to settle, and the last few for the film."""
        period = 2**LEVELS
        # However wide the site, samples must follow the eddies of one building.
        spans = SAMPLE * domain.grade.cells / SPEED, FRAME * domain.pass_steps
        interval, frame_interval = (period * max(1, round(span / period)) for span in spans)
        if steps is None:
            settling, block, most = (
                round(t * domain.pass_steps / interval) for t in (SETTLING, BLOCK, domain.grade.passes)
            )
            return cls(interval, settling, block, MIN_BLOCKS * block, most, FRAMES, frame_interval)
        frames = min(FRAMES, max(4, steps // 8 // frame_interval))
        samples = max(1, (steps - frames * frame_interval) // interval)
        block = max(1, samples // 2 // MIN_BLOCKS)
        averaged = block * min(samples, MIN_BLOCKS)
        return cls(interval, samples - averaged, block, averaged, averaged, frames, frame_interval)

    def steps(self, averaged: float) -> int:
        return round((self.settling + averaged) * self.interval + self.frames * self.frame_interval)
