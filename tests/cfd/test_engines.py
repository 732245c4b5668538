"""Which worker gets a simulation. A GPU is played by Numba's simulator, on a corner of the grid."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from illumap.cfd import machine, worker
from illumap.cfd.engines import is_installed, queue_of
from illumap.cli.stack import Stack
from illumap.context import Context
from illumap.errors import Refusal
from illumap.jobs.heartbeat import Heartbeat, serving
from illumap.settings import Settings
from illumap.store.tables import simulations
from support import CIRCLE, ILLUMAP, ROOT, Server, environment, eventually, problem

needs_extra = pytest.mark.skipif(not is_installed("cuda"), reason="needs the cuda extra")

SIMULATED_WORKER = """
import dataclasses
import cuda_simulator
from illumap.cfd import batcher
from illumap.cfd.thesis import preset
from illumap.cfd.solver import thesis_flow
from illumap.cfd.solver.cuda import batch, check, nested
from illumap.cli.main import main

def corner(mask, steps):
    flow = thesis_flow(mask, steps=steps)
    return dataclasses.replace(flow, solid=flow.solid[42:45, 67:70])

preset.thesis_flow, batch.MAX_SAMPLES = corner, 1
batch.choose = lambda grid, *_: batch.Tiling(grid, rows=3, groups=3, run=3, steps=4)
batcher.small_case = lambda: [corner([[1] * 64] * 64, 50)]
check.open_difference = lambda *_: 0
nested.TILE = nested.Tile(threads=2)
main()
"""


@pytest.fixture(autouse=True)
def no_real_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@contextmanager
def simulated_worker(data):
    command = [sys.executable, "-c", SIMULATED_WORKER, "worker", "cfd", "--engine", "cuda", "--data", data]
    store = Context(Settings(data=data)).store
    simulating = environment(heartbeat_timeout=2) | {"NUMBA_ENABLE_CUDASIM": "1"}
    with subprocess.Popen(command, env=simulating, cwd=ROOT / "tests") as process:
        try:
            eventually(lambda: serving(store, queue_of("cuda"), timeout=2) or process.poll() is not None)
            yield process
        finally:
            process.kill()


def block(rows):
    return {"mask": [[1] * 64] * rows}


@needs_extra
def test_auto_goes_to_a_gpu_while_there_is_one_and_else_to_the_cpu(tmp_path):
    with Server(tmp_path, "cfd", "--workers", "1", heartbeat_timeout=2) as server:
        client, body = server.client, {"shape": {"genome": CIRCLE}, "engine": "cuda"}
        assert "engine: no GPU worker is running" in problem(server.post("/v1/simulations", body), 422)
        busy = client.start_simulation(block(1), preset="thesis", steps=2_000_000)
        eventually(lambda: client.simulation(busy.id).state == "running")
        backlog = client.start_simulation(block(64), preset="thesis", steps=100)

        with simulated_worker(tmp_path) as gpu:
            eventually(lambda: client.simulation(backlog.id).state != "queued")
            client.cancel_simulation(busy.id)
            assert client.simulation(backlog.id, wait=60).result.engine == "cuda"
            assert client.simulate(block(64), preset="thesis", steps=100, engine="cuda").result.engine == "cuda"
            assert client.simulate(block(64), preset="thesis", steps=100, engine="cpu").result.engine == "cpu"

            together = [client.start_simulation(block(rows), preset="thesis", steps=5000).id for rows in (62, 63, 64)]
            eventually(lambda: all(0 < client.simulation(id).steps_done < 5000 for id in together))
            gpu.kill()
            assert [client.simulation(id, wait=60).result.engine for id in together] == ["cpu"] * 3
        assert problem(server.post("/v1/simulations", body), 422)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--engine", "cuda"], "GPU 0 can't be used" if is_installed("cuda") else ".[cuda]"),
        (["--engine", "x"], "none of"),
    ],
)
def test_a_worker_that_cannot_run_says_why(tmp_path, arguments, cause):
    command = [*ILLUMAP, "worker", "cfd", "--data", tmp_path, *arguments]
    ran = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)
    assert (ran.returncode, cause in ran.stderr, "Traceback" in ran.stderr) == (1, True, False), ran.stderr


@needs_extra
def test_a_machine_whose_gpu_fails_its_check_starts_cpu_workers(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(machine, "gpus", lambda: 1)
    with Stack(Settings(data=tmp_path), ["cfd"], engine="auto", workers=1) as stack:
        assert (stack.gpus, [solver.name for solver in stack.solvers]) == ([], ["cfd --engine cpu"])
    assert "Going on without the worker `cfd --engine cuda --gpu 0`" in caplog.text


def test_a_study_that_names_cuda_is_refused_without_a_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "gpus", lambda: 0)
    with pytest.raises(Refusal, match=r"no working NVIDIA GPU|not installed"):
        Stack(Settings(data=tmp_path), ["cfd"], engine="cuda").__enter__()


def test_a_simulation_gets_the_cores_of_idle_workers_and_asks_once_a_second(tmp_path, monkeypatch):
    context = Context(Settings(data=tmp_path))
    monkeypatch.setattr(worker, "cores", lambda: 8)
    for _ in range(6):
        Heartbeat(context.store, [queue_of("cpu")], timeout=10).beat()
    first, shares = worker.SpareCores(context), []
    for id in "abcdefg":
        with context.store.begin() as connection:
            context.queues.submit(connection, "test", simulations, id, settings={}, shape=b"")
        shares.append(worker.SpareCores(context)())
        monkeypatch.setattr(worker, "REPORT_SECONDS", 1e9)
        assert first() == 6
    assert shares == [6, 3, 2, 1, 1, 1, 1]
