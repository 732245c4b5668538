"""Tests that launch kernels. They run on a GPU where there is one, and test_cuda.py runs them in Numba's simulator."""

import os
from concurrent.futures import ThreadPoolExecutor
from threading import current_thread

import numpy as np
import pytest

from illumap.cfd.engines import is_installed
from illumap.cfd.machine import gpus
from illumap.cfd.solver import Flow

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"

if SIMULATED:
    import cuda_simulator  # noqa: F401
    from illumap.cfd.solver.cuda.nested_kernels import Tile
elif not (is_installed("cuda") and gpus()):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def flow():
    """Makes a small flow with solid cells anywhere, the edges included."""

    def make(seed=0, grid=(11, 5), **options):
        solid = np.random.default_rng(seed).random(grid) < 0.15
        solid[0] = False
        return Flow(solid, **{"speed": 0.05, "tau": 0.52, "steps": 8, "interval": 4, "seed": seed} | options)

    return make


@pytest.fixture(autouse=True)
def few_threads(monkeypatch):
    if SIMULATED:
        monkeypatch.setattr("illumap.cfd.solver.cuda.nested.TILE", Tile(24, 28, threads=2))


@pytest.fixture
def memory(monkeypatch):
    """Makes the driver refuse any array of more than `memory.limit` numbers."""
    from numba import cuda

    class OutOfMemory(Exception):
        code = 2
        limit = float("inf")

    def device_array(size, dtype, allocate=cuda.device_array):
        if size > OutOfMemory.limit:
            raise OutOfMemory
        return allocate(size, dtype)

    monkeypatch.setattr(cuda, "device_array", device_array)
    return OutOfMemory


@pytest.fixture
def concurrent_blocks(monkeypatch):
    """Makes the simulator run four blocks at once, each with its own shared memory, as a card does."""
    if not SIMULATED:
        return
    from numba.cuda.simulator.kernel import BlockManager
    from numba.cuda.simulator.kernelapi import FakeCUDAModule, FakeCUDAShared

    from illumap.cfd.solver.cuda import batch, nested

    def run(self, block, *arguments, run=BlockManager.run):
        if not any(block):
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda each: run(self, each, *arguments), np.ndindex(*self._grid_dim)))

    card = batch.current_card()._replace(multiprocessors=4)
    # Made beforehand: threads that raced to make their block's would each keep a private one.
    memories = [FakeCUDAShared(2**16) for _ in range(card.multiprocessors)]
    for module in (batch, nested):
        monkeypatch.setattr(module, "current_card", lambda: card)
    monkeypatch.setattr(BlockManager, "run", run)
    monkeypatch.setattr(FakeCUDAModule, "shared", property(lambda _: memories[current_thread().blockIdx.x]))
