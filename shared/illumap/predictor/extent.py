"""The box that the training rows fill."""

import numpy as np

from illumap.arrays import Bools, Floats

MARGIN = 0.01  # of a column's range


class Extent:
    def __init__(self, x: Floats) -> None:
        low, high = x.min(axis=0), x.max(axis=0)
        size, margin = high - low, MARGIN
        if len(x) > 2 and 8 < x.shape[1] > len(x) / 40:
            # Among many columns, even a typical row is the extreme of some. So allow what 19 in 20 training rows need.
            ends = np.partition(x, [1, len(x) - 2], axis=0)
            excess = np.maximum(ends[1] - x, x - ends[-2]) / np.where(size > 0, size, 1)
            margin = max(margin, np.quantile((excess / np.maximum(1 - excess, 0.1)).max(axis=1), 0.95))
        slack = margin * size + 1e-6 * np.where(size > 0, 0, abs(high))  # a constant may come back as a 32-bit number
        self._low, self._high = low - slack, high + slack

    def excludes(self, x: Floats) -> Bools:
        return ((x < self._low) | (x > self._high)).any(axis=1)
