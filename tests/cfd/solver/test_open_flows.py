"""The open flow's kernels against published and exact answers."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from illumap.cfd.solver import Diverged, cpu
from illumap.cfd.solver.nest import RIM
from illumap.cfd.solver.open_air import Extent, open_flow
from support import ROOT, tiny_open_flow

sys.path.append(str(ROOT / "benchmarks"))
import open_cases


def test_schaefer_and_tureks_drag():
    assert open_cases.steady_drag(20, 0.04) == pytest.approx(5.5795, rel=0.02)


def test_schaefer_and_tureks_strouhal_number():
    assert 0.295 <= open_cases.strouhal(20, 0.05) <= 0.305


def test_a_taylor_green_vortex_converges_at_second_order():
    errors = [open_cases.taylor_green_error(cells) for cells in (16, 32, 64)]
    assert errors[0] < 0.02
    assert -np.diff(np.log2(errors)).max() > 1.8


@pytest.mark.parametrize("kind", ["sound", "vortex"])
def test_nothing_comes_back_from_the_rims_and_the_far_edge(kind):
    assert open_cases.echo(kind) < 0.02


def test_nested_grids_give_the_flow_of_one_fine_grid():
    ring = open_cases.circle(5, points=3)
    near = Extent.around(ring, 10)
    pad = np.array([160, 160])
    far = Extent(tuple(near.grid + 2 * pad), near.offset + pad, near.middle + pad)
    runs = [
        cpu.OpenLattice(open_flow([ring], [], e, width=10, levels=n)).advance(256) for e, n in ((near, 5), (far, 1))
    ]
    nested, single = runs[0].velocity[:, RIM:-RIM, RIM:-RIM], runs[1].velocity[:, 164:-164, 164:-164]
    assert np.linalg.norm(nested - single) < 0.01 * np.linalg.norm(single)
    assert runs[0].force == pytest.approx(runs[1].force, abs=0.02 * runs[1].force[0])


def test_no_wind_gets_through_a_wall():
    ring = open_cases.circle(6, points=5)
    flow = open_flow([ring], [], Extent.around(ring, 12), width=12)
    inside = flow.start[1] == 0
    assert inside.sum() > 60
    assert np.abs(cpu.OpenLattice(flow).advance(1024).velocity[:, inside]).max() < 1e-6


def test_the_numbers_do_not_depend_on_blocks_or_samples():
    whole, pieces = cpu.OpenLattice(tiny_open_flow(3)), cpu.OpenLattice(tiny_open_flow(3))
    pieces.block = 2
    *_, last = (pieces.advance(8) for _ in range(5))
    np.testing.assert_array_equal(whole.advance(40).velocity, last.velocity)


def test_a_diverged_flow_and_a_wrong_step_are_refused():
    flow = tiny_open_flow()
    with pytest.raises(ValueError, match="multiple of 4"):
        cpu.OpenLattice(flow).advance(6)
    with pytest.raises(ValueError, match="inside the next"):
        replace(flow, corner=(1, 8))
    flow.start[1, 6, 6] = np.nan
    with pytest.raises(Diverged, match=r"step 4: .*non-finite"):
        cpu.OpenLattice(flow).advance(4)
