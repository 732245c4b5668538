import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from illumap.cfd import batcher
from illumap.cfd.batcher import Batcher
from illumap.cfd.solver import Diverged, cpu
from illumap.cfd.solver.cuda import Batch, batch, check
from illumap.errors import Refusal, Unavailable
from support import eventually, tiny_open_flow

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the simulator's NaNs


@pytest.fixture(autouse=True)
def small(monkeypatch, flow):
    monkeypatch.setattr(batcher, "small_case", lambda: [flow(steps=4)])
    monkeypatch.setattr(batcher, "small_open_case", tiny_open_flow)
    monkeypatch.setattr(check, "open_difference", lambda *_: 0)  # test_open.py has it, and here it would only be slow
    monkeypatch.setattr(batcher, "MEMORY_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(batcher, "PROGRESS_SECONDS", 0.01)


@pytest.fixture
def failures():
    return []


@pytest.fixture
def engine(failures):
    return Batcher(0, on_failure=lambda: failures.append(1), capacity=4)


@pytest.fixture
def submit(engine):
    with ThreadPoolExecutor(8) as pool:
        yield lambda flow, on_progress=lambda steps: None: pool.submit(engine.simulate, flow, on_progress=on_progress)


def assert_right(jobs, flows):
    assert (
        max(check.difference(job.result(60), cpu.simulate(flow)) for job, flow in zip(jobs, flows, strict=True)) < 1e-4
    )


def test_jobs_that_arrive_during_a_launch_share_the_next(engine, submit, flow, monkeypatch):
    sizes, gate = [], threading.Event()

    def advance(self, advance=Batch.advance):
        sizes.append(len(self))
        gate.wait(60)
        return advance(self)

    monkeypatch.setattr(Batch, "advance", advance)
    flows = [flow(seed, steps=4) for seed in range(7)]
    jobs = [submit(flows[0])]
    eventually(lambda: sizes)
    jobs += map(submit, flows[1:])
    eventually(lambda: len(engine._waiting) == 6)
    gate.set()
    assert_right(jobs, flows)
    assert sizes == [1, 4, 2]


def test_another_grid_waits_for_a_batch_of_its_own(submit, flow):
    flows = [flow(0), flow(1, grid=(6, 4)), flow(2)]
    assert_right(list(map(submit, flows)), flows)


def test_a_diverged_and_a_cancelled_job_end_alone(engine, submit, flow, monkeypatch):
    def cancel(steps):
        if steps:
            raise InterruptedError

    monkeypatch.setattr(batch, "MAX_SAMPLES", 1)
    cancelled, diverged, sound = submit(flow(0, steps=4_000_000), cancel), submit(flow(speed=np.nan)), submit(flow(1))
    assert isinstance(cancelled.exception(60), InterruptedError)
    assert isinstance(diverged.exception(60), Diverged)
    assert_right([sound], [flow(1)])
    eventually(lambda: not engine._batch, seconds=20)


def test_jobs_wait_for_memory_and_make_do_with_little(engine, submit, flow, memory, caplog, failures):
    flows = [flow(seed, interval=8) for seed in range(3)]
    memory.limit = 0
    jobs = list(map(submit, flows))
    eventually(lambda: "Simulations are waiting" in caplog.text)
    assert not any(job.done() for job in jobs)
    memory.limit = 3 * 2 * 9 * flows[0].solid.size
    assert_right(jobs, flows)
    assert (engine._batch.capacity, failures) == (2, [])

    memory.limit = float("inf")
    assert_right([submit(flows[0])], flows[:1])
    assert engine._batch.capacity == 4


def test_a_failing_gpu_stops_the_worker_and_fails_no_job(submit, flow, failures, monkeypatch):
    monkeypatch.setattr(Batch, "advance", lambda self: 1 / 0)
    assert isinstance(submit(flow()).exception(60), Unavailable)
    assert isinstance(submit(flow()).exception(60), Unavailable)
    assert eventually(lambda: failures) == [1]


@pytest.mark.parametrize("factor", [1.001, np.nan])
@pytest.mark.parametrize("name", ["velocity", "u_max", "enstrophy"])
def test_a_gpu_that_disagrees_with_the_cpu_is_refused(monkeypatch, name, factor):
    def simulate(flow, simulate=cpu.simulate):
        run = simulate(flow)
        return replace(run, **{name: getattr(run, name) * factor})

    monkeypatch.setattr(cpu, "simulate", simulate)
    with pytest.raises(Refusal, match="GPU 0 can't be used: its results differ from the CPU engine's"):
        Batcher(0, on_failure=print)


def test_a_gpu_whose_open_flow_disagrees_is_refused(monkeypatch):
    monkeypatch.setattr(check, "open_difference", lambda *_: np.nan)
    with pytest.raises(Refusal, match="its results differ"):
        Batcher(0, on_failure=print)


def test_an_open_flow_outlives_a_lack_of_memory_and_a_failing_gpu(engine, memory, failures, monkeypatch):
    memory.limit = 0
    with pytest.raises(Unavailable, match="out of memory"):
        engine.OpenLattice(tiny_open_flow())
    assert not failures
    memory.limit = float("inf")
    lattice = engine.OpenLattice(tiny_open_flow())
    assert lattice.advance(4).step == 4
    monkeypatch.setattr(batch.Mirror, "download", lambda *_: 1 / 0)
    for _ in range(2):
        with pytest.raises(Unavailable, match="has failed"):
            lattice.advance(4)
    assert failures == [1]


def test_a_gpu_that_is_not_there_is_refused():
    with pytest.raises(Refusal, match=r"GPU 99 can't be used: this machine has \d+ GPUs"):
        Batcher(99, on_failure=print)
