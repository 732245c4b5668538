"""The mean of a correlated time series, and its standard error."""

from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats

MIN_SAMPLES = 8


class Mean(NamedTuple):
    value: float
    error: float | None


def settled(series: Floats) -> Floats:
    """The last half, by when the flow has forgotten its start."""
    return series[len(series) // 2 :]


def mean_of(series: Floats) -> Mean:
    """The error sums the autocovariances by Geyer's (1992) initial positive sequence."""
    n, mean = len(series), float(series.mean())
    if n < MIN_SAMPLES:
        return Mean(mean, None)
    covariances = np.fft.irfft(np.abs(np.fft.rfft(series - mean, 2 * n)) ** 2)[:n] / n
    pairs = covariances[: n - n % 2].reshape(-1, 2).sum(axis=1)
    variance = 2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - covariances[0]
    return Mean(mean, float(np.sqrt(max(variance, covariances[0]) / n)))
