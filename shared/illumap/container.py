"""What a container's limits leave of the machine. psutil sees past them, to the whole host."""

import math
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")  # inside a container, this is its own group


def cpu_limit() -> float:
    """In whole cores and at least one, or infinity."""
    limit = _numbers("cpu.max") or _numbers("cpu/cpu.cfs_quota_us") + _numbers("cpu/cpu.cfs_period_us")
    return max(1, limit[0] // limit[1]) if limit and limit[0] > 0 else math.inf


def free_memory() -> int:
    """In bytes. Cached files count as free, since the kernel drops them first."""
    import psutil

    free = psutil.virtual_memory().available
    for limit, stat, used in (
        ("memory.max", "memory.stat", "anon"),
        ("memory/memory.limit_in_bytes", "memory/memory.stat", "rss"),
    ):
        for most in _numbers(limit):
            words = (CGROUP / stat).read_text().split()
            free = min(free, most - int(words[words.index(used) + 1]))
    return free


def _numbers(name: str) -> list[int]:
    """None where there is no such file, or it says `max`."""
    with suppress(OSError, ValueError):
        return [int(word) for word in (CGROUP / name).read_text().split()]
    return []
