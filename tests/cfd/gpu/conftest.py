"""Tests that launch kernels. They run on a GPU where there is one, and test_cuda.py runs them in Numba's simulator."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Thread, current_thread

import numpy as np
import pytest

from illumap.cfd.engines import is_installed
from illumap.cfd.machine import gpus
from illumap.cfd.solver import Flow

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"

if SIMULATED:
    from numba import cuda
    from numba.cuda.simulator.kernel import BlockThread
    from numba.cuda.simulator.kernelapi import FakeCUDAShared

    from illumap.cfd.solver.cuda.nested_kernels import Tile

    sys.setswitchinterval(1e-4)

    # The simulator spins on this while its threads reach a barrier, and would take most of their time.
    def is_alive(self):
        if self.thread_id == 0:
            time.sleep(2e-4)
        return Thread.is_alive(self)

    BlockThread.is_alive = is_alive

    # Its threads race to create a block's shared array, and a loser keeps a private one. `setdefault` is atomic.
    def shared_array(self, shape, dtype, allocate=FakeCUDAShared.array):
        array = allocate(self, shape, dtype)
        return vars(self).setdefault(f"{shape} {dtype}", spoilt(array.copy()) if shape else array)

    FakeCUDAShared.array = shared_array

    # Fresh memory holds anything. With all bits set, a kernel that reads it fails every time, and not now and then.
    def spoilt(array):
        np.asarray(array).view(np.uint8).fill(0xFF)
        return array

    def shared_memory(self, size, create=FakeCUDAShared.__init__):
        create(self, size)
        spoilt(self._dynshared)

    def device_array(*arguments, allocate=cuda.device_array, **options):
        array = allocate(*arguments, **options)
        spoilt(array._ary)
        return array

    FakeCUDAShared.__init__, cuda.device_array = shared_memory, device_array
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
    from numba.cuda.simulator.kernelapi import FakeCUDAModule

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
