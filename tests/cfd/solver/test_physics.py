import numba
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import illumap.cfd.solver.cpu  # noqa: F401  (registers the cell functions with Numba)
from illumap.cfd.solver import physics

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)
WEIGHTS = np.float32([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
populations = st.tuples(*[st.floats(0.5, 1.5, width=32)] * 9).map(lambda f: tuple(WEIGHTS * np.float32(f)))
constants = st.builds(physics.eddy_constants, st.floats(0.5001, 2), st.floats(0.01, 1))
speeds = st.floats(-0.25, 0.25, width=32).map(np.float32)


@quick
@given(populations, constants)
def test_collision_keeps_mass_and_momentum(f, constants):
    after = physics.collide(f, constants)
    np.testing.assert_allclose(physics.moments(after)[:3], physics.moments(f)[:3], rtol=0, atol=1e-6)


@quick
@given(speeds, speeds, constants)
def test_collision_leaves_an_equilibrium_alone(ux, uy, constants):
    f = physics.equilibrium(physics.NINTH, 3 * ux, 3 * uy)
    np.testing.assert_allclose(physics.moments(f)[:3], [1, ux, uy], rtol=0, atol=1e-6)
    np.testing.assert_allclose(physics.collide(f, constants), f, rtol=0, atol=1e-6)


@quick
@given(populations)
def test_bounce_back_reverses_the_momentum(f):
    rho, jx, jy, *_ = physics.moments(f)
    np.testing.assert_allclose(physics.moments(physics.bounce_back(f))[:3], [rho, -jx, -jy], atol=1e-7)


def test_a_cell_compiles_for_scalars_without_float64():
    @numba.njit(error_model="numpy")
    def cell(speed, constants):
        return physics.bounce_back(physics.collide(physics.inflow(speed), constants))

    result = cell(np.float32(0.05), physics.eddy_constants(0.6, 0.2))
    np.testing.assert_allclose(physics.moments(result)[:3], [1, -0.05, 0], atol=1e-6)
    code = cell.inspect_llvm(cell.signatures[0])
    assert not [line for line in code.splitlines() if "double" in line and ("fmul" in line or "fadd" in line)]
