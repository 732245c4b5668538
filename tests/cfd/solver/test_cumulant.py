import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from illumap.cfd.solver import cumulant
from illumap.cfd.solver.walls import STEPS

speeds, stresses = st.floats(-0.3, 0.3), st.floats(-0.02, 0.02)
states = st.tuples(st.floats(0.7, 1.4), speeds, speeds, stresses, stresses)


def central(f, x, y):
    c = STEPS - np.dot(f, STEPS) / np.sum(f)
    return np.dot(f, c[:, 0] ** x * c[:, 1] ** y) / np.sum(f)


@given(states)
def test_populations_have_their_state_and_no_third_cumulants(state):
    f = cumulant.populations(state, 1.0)
    assert cumulant.state_of(cumulant.sums(f)) == pytest.approx(state, abs=1e-6)
    assert central(f, 2, 0) + central(f, 0, 2) == pytest.approx(2 / 3, abs=1e-6)
    assert (central(f, 2, 1), central(f, 1, 2)) == pytest.approx((0, 0), abs=1e-6)


@given(states, st.floats(0.5001, 1.5), st.floats(0, 1))
def test_the_eddy_viscosity_is_smagorinskys(state, tau, constant):
    before = cumulant.populations(state, 1.0)
    after = cumulant.relaxed(before, cumulant.viscosity_of(tau, constant))
    whole = cumulant.relaxation_time(state, cumulant.viscosity_of(tau, constant))
    stress = np.array([[state[3], state[4]], [state[4], -state[3]]])
    strain = -3 * stress / (2 * whole)
    assert (whole - tau) / 3 == pytest.approx(constant**2 * np.sqrt(2 * np.sum(strain**2)), abs=1e-6)
    expected = (*state[:3], *(np.array(state[3:]) * (1 - 1 / whole)))
    assert cumulant.state_of(cumulant.sums(after)) == pytest.approx(expected, abs=1e-6)
