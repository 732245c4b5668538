import math

import psutil
import pytest

from illumap import container

V1_UNLIMITED = {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}
V1_UNLIMITED |= {"memory/memory.limit_in_bytes": "9223372036854771712", "memory/memory.stat": "cache 5\nrss 100\n"}


@pytest.mark.parametrize(
    ("files", "cores", "free"),
    [
        ({}, math.inf, None),
        ({"cpu.max": "max 100000", "memory.max": "max", "memory.stat": "anon 1"}, math.inf, None),
        ({"cpu.max": "250000 100000", "memory.max": "1000", "memory.stat": "anon 300\nfile 600\n"}, 2, 700),
        ({"cpu.max": "50000 100000"}, 1, None),
        (V1_UNLIMITED, math.inf, None),
        (V1_UNLIMITED | {"cpu/cpu.cfs_quota_us": "300000", "memory/memory.limit_in_bytes": "1000"}, 3, 900),
    ],
)
def test_limits_are_read_from_either_kind_of_cgroup(tmp_path, monkeypatch, files, cores, free):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(container, "CGROUP", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda memory=psutil.virtual_memory(): memory)  # noqa: B008
    assert container.cpu_limit() == cores
    assert container.free_memory() == (free or psutil.virtual_memory().available)
