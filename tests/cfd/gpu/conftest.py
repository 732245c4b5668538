"""Tests that launch kernels. They run on a GPU where there is one, and test_cuda.py runs them in Numba's simulator."""

import os
import sys

import numpy as np
import pytest

from illumap.cfd.engines import is_installed
from illumap.cfd.machine import gpus
from illumap.cfd.solver import Flow

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"

if SIMULATED:
    from numba.cuda.simulator.kernelapi import FakeCUDAShared

    sys.setswitchinterval(1e-5)  # the simulator spins while its threads reach a barrier

    # Its threads race to create a block's shared array, and a loser keeps a private one. `setdefault` is atomic.
    def shared_array(self, shape, dtype, allocate=FakeCUDAShared.array):
        return vars(self).setdefault(f"{shape} {dtype}", allocate(self, shape, dtype))

    FakeCUDAShared.array = shared_array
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
