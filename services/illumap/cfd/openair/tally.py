"""Time means of a flow's fields, and their standard errors.

Samples are summed in blocks that are long against an eddy's life. Leaving out one block at a time (the jackknife)
then gives the error of anything that is computed from the means, a maximum or an area included.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft

from illumap.arrays import Bools, Floats
from illumap.cfd.averaging import Mean
from illumap.cfd.openair.domain import Domain
from illumap.cfd.openair.schedule import MIN_BLOCKS

MAX_BLOCKS = 2 * MIN_BLOCKS
RANKS = 2000  # of the sorted speeds, which are all that is kept for counting areas


class Exposed(NamedTuple):
    """The wind in a region."""

    speedup: Mean
    gust: Mean
    areas: Floats
    """Falling to 0."""
    speeds: Floats
    """That so much area exceeds: over all blocks, then with each left out."""

    def area_above(self, threshold: float) -> Mean:
        return _jackknife(np.array([np.interp(threshold, row, self.areas) for row in self.speeds]))


class Tally:
    """Sums of speed and its square, over the free wind's."""

    def __init__(self, domain: Domain, block: int) -> None:
        self._domain, self._block = domain, block
        self._blocks: list[np.ndarray] = []
        self._open, self._count = np.zeros((2, *domain.air.shape)), 0
        self._smooth: list[np.ndarray] = []  # each block's mean speed, averaged over the disc

    def add(self, square: np.ndarray) -> bool:
        """Takes a sample of the squared speed, and says whether it has completed a block."""
        self._open[0] += np.sqrt(square)
        self._open[1] += square
        self._count += 1
        if self._count < self._block:
            return False
        self._blocks.append((self._open / self._count).astype(np.float32))
        self._smooth.append(self.over_disc(self._blocks[-1][0]))
        self._open[:], self._count = 0, 0
        if len(self._blocks) == MAX_BLOCKS:
            self._blocks, self._smooth = (
                [(a + b) / 2 for a, b in zip(each[::2], each[1::2], strict=True)]
                for each in (self._blocks, self._smooth)
            )
            self._block *= 2
        return True

    def error(self) -> float:
        """The largest standard error among the speed-ups of the site and its zones."""
        if len(self._blocks) < MIN_BLOCKS:
            return np.inf
        speeds = _without_each(np.array(self._smooth))
        return max(_highest(speeds, cells).error or 0 for cells in self._regions.values())

    def fields(self) -> tuple[Floats, Floats]:
        """Mean speed and gust, cell by cell."""
        speed, square = np.mean(self._blocks, axis=0)
        return speed, _gust(speed, square)

    def exposures(self) -> dict[str | None, Exposed]:
        """Of the whole site, under None, and of each zone."""
        speeds = _without_each(np.array(self._smooth))
        gusts = np.array([self.over_disc(_gust(*each)) for each in _without_each(np.array(self._blocks))])
        return {
            name: Exposed(_highest(speeds, cells), _highest(gusts, cells), *self._areas(speeds[:, cells]))
            for name, cells in self._regions.items()
        }

    def over_disc(self, field: np.ndarray) -> np.ndarray:
        """Each cell's mean over the air in the disc around it, and 0 where there is no wind."""
        return (self._summed(field * self._shares) * self._weights).astype(np.float32)

    def _summed(self, field: np.ndarray) -> np.ndarray:
        """Over the disc around each cell. To import `scipy.signal` for this would take as long as a draft run."""
        (nx, ny), reach = field.shape, len(self._disc) // 2
        padded = [fft.next_fast_len(n + 2 * reach, real=True) for n in field.shape]
        sums = fft.irfft2(fft.rfft2(field, padded) * fft.rfft2(self._disc, padded), padded)
        return sums[reach : reach + nx, reach : reach + ny]

    @cached_property
    def _regions(self) -> dict[str | None, Bools]:
        return {None: self._domain.air, **self._domain.zones}  # type: ignore[dict-item]

    @cached_property
    def _disc(self) -> np.ndarray:
        radius = self._domain.scene.disc / self._domain.cell / 2
        across = np.arange(-int(radius + 1), int(radius + 1) + 1)
        return np.clip(radius + 0.5 - np.hypot(across, across[:, None]), 0, 1).astype(np.float32)

    @cached_property
    def _weights(self) -> np.ndarray:
        return self._domain.air / np.maximum(self._summed(self._shares), 0.1)

    @cached_property
    def _shares(self) -> np.ndarray:
        return np.minimum(self._domain.clearance, 1).astype(np.float32)

    def _areas(self, speeds: np.ndarray) -> tuple[Floats, Floats]:
        cells = speeds.shape[1]
        above = np.unique(np.rint(np.geomspace(1, cells + 1, RANKS)).astype(int) - 1)[::-1]
        return above * self._domain.cell**2, np.sort(speeds)[:, np.maximum(cells - 1 - above, 0)].astype(float)


def _gust(speed: np.ndarray, square: np.ndarray) -> np.ndarray:
    return speed + 3 * np.sqrt(np.maximum(square - speed * speed, 0))


def _without_each(blocks: np.ndarray) -> np.ndarray:
    """The mean of all blocks, then, if they are enough to tell an error, the means with each one left out."""
    total, count = blocks.sum(axis=0, keepdims=True), len(blocks)
    return np.concatenate([total / count, (total - blocks) / (count - 1)]) if count >= MIN_BLOCKS else total / count


def _highest(fields: np.ndarray, cells: Bools) -> Mean:
    return _jackknife(fields[:, cells].max(axis=1).astype(float))


def _jackknife(values: Floats) -> Mean:
    return Mean(float(values[0]), float(values[1:].std() * np.sqrt(len(values) - 2)) if len(values) > 1 else None)
