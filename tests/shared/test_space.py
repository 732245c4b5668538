import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from illumap.contracts.definitions import Parameter
from illumap.errors import Refusal
from illumap.space import Space

SPACE = Space(
    [
        Parameter(name="plain", low=-1, high=3),
        Parameter(name="log", low=1e-3, high=10, log=True),
        Parameter(name="whole", low=-2, high=2, integer=True),
        Parameter(name="choice", choices=["a", "b", "c", "d"]),
    ]
)
GOOD = {"plain": 0.5, "log": 1.0, "whole": -1, "choice": "c"}


@given(st.lists(st.floats(-1, 2), min_size=4, max_size=4))
def test_any_point_becomes_a_design_that_survives_the_round_trip(point):
    points = SPACE.legalise(np.array([point]), np.random.default_rng(0))
    designs = SPACE.designs(points)
    np.testing.assert_allclose(SPACE.points(designs), points, atol=1e-12)
    assert SPACE.read(SPACE.describe(designs)[0], field="design") == designs[0].tolist()


def test_the_middle_of_a_log_scale_is_the_geometric_mean():
    assert SPACE.designs(np.full((1, 4), 0.5))[0, :2] == pytest.approx([1, 0.1])


def test_every_discrete_setting_has_an_equal_share():
    designs = SPACE.designs(np.tile((np.arange(100)[:, None] + 0.5) / 100, 4))
    assert np.unique(designs[:, 2], return_counts=True)[1].tolist() == [20] * 5
    assert np.unique(designs[:, 3], return_counts=True)[1].tolist() == [25] * 4


def test_small_steps_sometimes_move_an_integer_by_one_and_a_choice_anywhere():
    start = SPACE.points(np.array([SPACE.read(GOOD, field="design")] * 2000))
    designs = SPACE.designs(SPACE.legalise(start + 0.04, np.random.default_rng(0)))
    assert set(designs[:, 2]) == {-1, 0}
    assert np.mean(designs[:, 2] == 0) == pytest.approx(0.2, abs=0.03)
    assert set(designs[:, 3]) == {0, 1, 2, 3}


def test_models_see_a_column_for_each_choice():
    points = SPACE.points(np.array([SPACE.read(GOOD, field="design")]))
    np.testing.assert_allclose(SPACE.inputs(points), [[0.375, 0.75, 0.3, 0, 0, 1, 0]])


@pytest.mark.parametrize("bad", [{"plain": None}, {"plain": 4}, {"log": "1"}, {"whole": 0.5}, {"choice": "e"}])
def test_an_illegal_setting_is_refused_by_name(bad):
    with pytest.raises(Refusal, match=repr(next(iter(bad)))):
        SPACE.read(GOOD | bad, field="design")
