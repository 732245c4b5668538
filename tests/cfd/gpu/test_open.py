from dataclasses import replace

import numpy as np
import pytest

from illumap.cfd.solver import Diverged
from illumap.cfd.solver.cuda import OpenLattice, nested
from illumap.cfd.solver.cuda.check import open_difference
from support import tiny_open_flow

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the simulator's NaNs


def test_nested_grids_give_the_cpus_fields_and_forces(monkeypatch):
    monkeypatch.setattr(nested, "MAX_PERIODS", 1)
    assert open_difference(tiny_open_flow(3, (24, 32)), [16]) < 1e-5


def test_blocks_that_run_at_once_wait_for_each_other(concurrent_blocks):
    assert open_difference(tiny_open_flow(), [8]) < 1e-5


def test_one_grid_with_an_inlet_gives_the_cpus_fields_and_forces():
    flow = tiny_open_flow(1)
    blowing = flow.walls.blowing(np.tile([0.03, 0.01], (len(flow.watched), 1)))
    assert open_difference(replace(flow, walls=blowing), [2, 4]) < 1e-5


def test_a_diverged_flow_raises():
    flow = tiny_open_flow()
    flow.start[1, 8, 8] = np.nan
    with pytest.raises(Diverged, match=r"step 4: .*non-finite"):
        OpenLattice(flow).advance(4)
