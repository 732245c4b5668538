"""What the engine needs to know of a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .compiler import SIMULATED, cuda

BLOCKING_SYNC = 4  # CU_CTX_SCHED_BLOCKING_SYNC
OUT_OF_MEMORY = 2  # CUDA_ERROR_OUT_OF_MEMORY


class Card(NamedTuple):
    name: str
    multiprocessors: int
    shared_bytes: int  # the most that one block can have
    bytes_per_cycle: float  # from memory to each multiprocessor, when all of them read


def select_gpu(number: int) -> None:
    """For this thread."""
    if not 0 <= number < len(cuda.gpus):
        raise LookupError(f"this machine has {len(cuda.gpus)} GPUs, numbered from 0")
    cuda.select_device(number)


def current_card() -> Card:
    """This thread's GPU. From now on a thread that waits for it sleeps, where it would have spun."""
    if SIMULATED:
        return Card("simulator", 1, 2048, 8)
    from numba.cuda.cudadrv.driver import driver

    device = cuda.get_current_device()
    driver.cuDevicePrimaryCtxSetFlags(device.id, BLOCKING_SYNC)
    bandwidth = 2 * device.MEMORY_CLOCK_RATE * device.GLOBAL_MEMORY_BUS_WIDTH / 8
    return Card(
        device.name,
        device.MULTIPROCESSOR_COUNT,
        device.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        max(1, bandwidth / (device.CLOCK_RATE * device.MULTIPROCESSOR_COUNT)),
    )


@contextmanager
def memory_errors() -> Iterator[None]:
    """Turns the driver's lack of memory into Python's."""
    try:
        yield
    except Exception as error:
        if getattr(error, "code", None) == OUT_OF_MEMORY:
            raise MemoryError("the GPU is out of memory") from None
        raise
