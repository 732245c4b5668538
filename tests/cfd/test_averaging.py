import numpy as np
import pytest
from scipy.signal import lfilter

from illumap.cfd.averaging import mean_of


@pytest.mark.parametrize("memory", [0, 0.5, 0.95])
def test_the_error_is_that_known_for_an_autoregressive_series(memory):
    n, rng = 2000, np.random.default_rng(0)
    errors = [mean_of(lfilter([1], [1, -memory], rng.normal(size=n))).error for _ in range(100)]
    assert np.mean(errors) == pytest.approx(1 / (1 - memory) / np.sqrt(n), rel=0.1)


def test_a_constant_has_no_error_and_a_short_series_an_unknown_one():
    assert mean_of(np.full(100, 0.25)) == (0.25, 0)
    assert mean_of(np.array([1.0, 3.0])) == (2, None)
