import numpy as np
import pytest

from illumap.cfd.solver import Diverged, cpu, cuda
from illumap.cfd.solver.cuda import Batch, Member, batch
from illumap.cfd.solver.cuda.tiles import Tiling

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the simulator's NaNs


def assert_as_on_the_cpu(run, flow):
    expected = cpu.simulate(flow)
    np.testing.assert_array_equal(run.step, expected.step)
    np.testing.assert_allclose(run.velocity, expected.velocity, rtol=0, atol=2e-6)
    np.testing.assert_allclose(run.u_max, expected.u_max, rtol=0, atol=2e-6)
    np.testing.assert_allclose(run.enstrophy, expected.enstrophy, rtol=1e-4)


def assert_same_bits(run, other):
    for name in ("velocity", "u_max", "enstrophy"):
        np.testing.assert_array_equal(getattr(run, name), getattr(other, name))


TILINGS = {
    "as high as the grid, with a short last tile": Tiling((11, 5), rows=5, groups=3, run=3, steps=3),
    "margins in y, with short tiles both ways": Tiling((11, 7), rows=6, groups=2, run=3, steps=2),
    "margins wider than a run": Tiling((8, 4), rows=4, groups=5, run=2, steps=4),
    "larger than the grid": Tiling((3, 3), rows=6, groups=4, run=3, steps=3),
    "one run across": Tiling((9, 4), rows=4, groups=1, run=7, steps=2),
}


@pytest.mark.parametrize("name", TILINGS)
def test_any_tiling_gives_the_cpus_fields(flow, name):
    tiling = TILINGS[name]
    flows = [flow(seed, tiling.grid, steps=steps, interval=8) for seed, steps in enumerate([16, 8])]
    for run, each in zip(cuda.simulate_many(flows, tiling=tiling), flows, strict=True):
        assert_as_on_the_cpu(run, each)


def test_blocks_that_run_at_once_wait_for_each_other(flow, concurrent_blocks):
    tiling, flows = Tiling((11, 3), rows=3, groups=2, run=3, steps=2), [flow(0, (11, 3)), flow(1, (11, 3), steps=16)]
    for run, each in zip(cuda.simulate_many(flows, tiling=tiling), flows, strict=True):
        assert_as_on_the_cpu(run, each)


def test_different_flows_take_turns_in_a_batch_and_each_gets_the_bits_it_would_alone(flow):
    flows = [flow(0, steps=20), flow(1, steps=4, tau=0.6), flow(2, speed=0.12, tau=0.5005, smagorinsky=2.0), flow(3)]
    for run, each in zip(cuda.simulate_many(flows, capacity=3), flows, strict=True):
        assert_as_on_the_cpu(run, each)
        assert_same_bits(run, cuda.simulate(each))


@pytest.mark.parametrize(("speed", "reason"), [(np.nan, "non-finite"), (0.7, "speed of")])
def test_a_diverged_flow_harms_neither_its_neighbour_nor_the_next_in_its_slot(flow, monkeypatch, speed, reason):
    monkeypatch.setattr(batch, "MAX_SAMPLES", 1)  # so that a launch with it is still under way
    flows = [flow(0, speed=speed, interval=2), flow(1, interval=2), flow(2, interval=2)]
    diverged, *runs = cuda.simulate_many(flows, capacity=2)
    with pytest.raises(Diverged, match=f"step 2: .*{reason}") as on_the_cpu:
        cpu.simulate(flows[0])
    assert str(diverged) == str(on_the_cpu.value)
    for run, each in zip(runs, flows[1:], strict=True):
        assert_same_bits(run, cuda.simulate(each))


def test_a_lone_flow_raises_when_it_diverges(flow):
    with pytest.raises(Diverged, match="step 4"):
        cuda.simulate(flow(speed=np.nan))


def test_each_flow_has_its_own_progress(flow, monkeypatch):
    monkeypatch.setattr(batch, "MAX_SAMPLES", 2)
    seen = []
    cuda.simulate_many([flow(0, steps=16), flow(1, steps=4)], on_progress=seen.append)
    assert seen == [[4, 4], [12, 4], [16, 4]]


def test_a_cancelled_flow_leaves_and_the_other_goes_on(flow, monkeypatch):
    monkeypatch.setattr(batch, "MAX_SAMPLES", 1)
    endless, short, both = Member(flow(0, steps=4_000)), Member(flow(1, steps=16)), Batch(flow(), 2)
    both.add(endless)
    both.add(short)
    assert both.advance() == []
    endless.cancelled = True
    assert both.advance() == [endless]
    while both:
        both.advance()
    assert (endless.steps_done, endless.outcome) == (4, None)
    assert_as_on_the_cpu(short.outcome, short.flow)


def test_little_memory_makes_a_smaller_batch_and_none_an_error(flow, memory):
    flows = [flow(seed, interval=8) for seed in range(4)]
    memory.limit = 3 * 2 * 9 * flows[0].solid.size
    assert Batch(flows[0], 4).capacity == 2
    for run, each in zip(cuda.simulate_many(flows), flows, strict=True):
        assert_as_on_the_cpu(run, each)
    memory.limit = 0
    with pytest.raises(MemoryError, match="no free memory"):
        cuda.simulate(flows[0])


def test_flows_on_different_grids_are_refused(flow):
    with pytest.raises(ValueError, match="share their grid"):
        cuda.simulate_many([flow(), flow(grid=(12, 5))])
