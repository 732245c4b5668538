"""Importing this mends Numba's CUDA simulator, and makes it stricter. Every test that launches a kernel in it must."""

import sys
import time
from threading import Thread

import numpy as np
from numba import cuda
from numba.cuda.simulator.kernel import BlockThread
from numba.cuda.simulator.kernelapi import FakeCUDAShared


def is_alive(self):
    """The simulator spins on this while its threads reach a barrier, and would take most of their time."""
    if self.thread_id == 0:
        time.sleep(2e-4)
    return Thread.is_alive(self)


def shared_array(self, shape, dtype, allocate=FakeCUDAShared.array):
    """Its threads race to create a block's shared array, and a loser keeps a private one. `setdefault` is atomic."""
    array = allocate(self, shape, dtype)
    return vars(self).setdefault(f"{shape} {dtype}", spoilt(array.copy()) if shape else array)


def spoilt(array):
    """Fresh memory holds anything. With all bits set, a kernel that reads it fails every time, not now and then."""
    np.asarray(array).view(np.uint8).fill(0xFF)
    return array


def shared_memory(self, size, create=FakeCUDAShared.__init__):
    create(self, size)
    spoilt(self._dynshared)


def device_array(*arguments, allocate=cuda.device_array, **options):
    array = allocate(*arguments, **options)
    spoilt(array._ary)
    return array


sys.setswitchinterval(1e-4)
BlockThread.is_alive = is_alive
FakeCUDAShared.array, FakeCUDAShared.__init__ = shared_array, shared_memory
cuda.device_array = device_array
