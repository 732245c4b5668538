"""What this machine has to simulate on."""

import ctypes
import os

import psutil

from illumap.container import cpu_limit


def cores() -> int:
    """Physical ones, since a simulation fills a core's vector units; fewer if this process is confined."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    return int(min(allowed, psutil.cpu_count(logical=False) or allowed, cpu_limit()))


def gpus() -> int:
    """NVIDIA's, as far as CUDA_VISIBLE_DEVICES shows them. Asking the driver needs no extra and loads no Numba."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value
