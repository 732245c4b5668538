from dataclasses import replace

import numpy as np
import pytest

from illumap.cfd.solver import thesis_flow

MASK = np.tri(64, dtype=bool)


def test_the_thesis_preset_places_the_mask_with_its_rows_along_the_wind():
    flow = thesis_flow(MASK, steps=100)
    assert flow.solid.shape == (300, 200)
    assert flow.solid.sum() == MASK.sum()
    np.testing.assert_array_equal(flow.solid[43:107, 68:132], MASK)
    assert flow.tau == pytest.approx(0.500831, abs=1e-6)


def test_the_start_is_the_wind_with_eddies_and_at_rest_in_the_body():
    flow = thesis_flow(MASK, steps=100)
    start = flow.start_velocity()
    assert not start[:, flow.solid].any()
    eddies = start[:, ~flow.solid] - [[flow.speed], [0]]
    assert np.sqrt((eddies**2).sum(0).mean()) == pytest.approx(flow.perturbation * flow.speed, rel=0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": 75}, "multiple of 50"),
        ({"steps": 0}, "multiple of 50"),
        ({"interval": 25}, "even"),
        ({"tau": 0.5}, "tau"),
        ({"tau": np.nan}, "tau"),
        ({"smagorinsky": 0}, "smagorinsky"),
        ({"solid": np.zeros((9, 2), bool)}, "3 x 3"),
        ({"solid": np.zeros((9, 9))}, "boolean"),
        ({"solid": np.ones((9, 9), bool)}, "inflow"),
    ],
)
def test_an_impossible_flow_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        replace(thesis_flow(MASK, steps=100), **change)


def test_a_mask_of_another_size_is_refused():
    with pytest.raises(ValueError, match="64 x 64"):
        thesis_flow(MASK[:1], steps=100)
