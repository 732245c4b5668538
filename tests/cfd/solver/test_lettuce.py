import numpy as np
import pytest

from illumap.cfd.solver import Diverged, Flow, cpu, thesis_flow

pytest.importorskip("lettuce", reason="needs the lettuce extra")

from illumap.cfd.solver import lettuce

X, Y = np.mgrid[:64, :64]
SHAPES = {
    "wedge": (Y > 8) & (Y - 8 < 0.7 * X),
    "tilted ellipse": ((X + Y - 60) / 40) ** 2 + ((X - Y + 6) / 14) ** 2 < 1,
    "hook with a thin wall": ((X == 20) & (Y > 5)) | ((X > 20) & (X < 50) & (Y > 52)),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_cpu_engine_equals_lettuce_after_500_steps(name):
    flow = thesis_flow(SHAPES[name], steps=500)
    ours, theirs = cpu.simulate(flow), lettuce.simulate(flow)
    assert np.linalg.norm(ours.velocity - theirs.velocity) < 1e-4 * np.linalg.norm(theirs.velocity)
    np.testing.assert_array_equal(ours.step, theirs.step)
    np.testing.assert_allclose(ours.u_max, theirs.u_max, rtol=1e-4)
    np.testing.assert_allclose(ours.enstrophy, theirs.enstrophy, rtol=1e-4)


def test_lettuce_reports_divergence():
    with pytest.raises(Diverged, match=r"step 2: .*sound"):
        lettuce.simulate(Flow(np.zeros((9, 7), bool), speed=0.7, tau=0.6, steps=10, interval=2))
