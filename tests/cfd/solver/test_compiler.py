"""Compilation and its cache, in fresh processes on a copy of the package."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from illumap import simd
from illumap.cfd import solver

RUN = """
import json, numpy as np
from solver import Flow, cpu
run = cpu.simulate(Flow(np.eye(23, 37, -1, dtype=bool), speed=0.05, tau=0.51, steps=50))
hits = [sum(kernel.stats.cache_hits.values()) for kernel in (cpu.sweep, cpu.measure, cpu.enstrophy)]
print(json.dumps({"hits": hits, "values": [run.u_max[0], run.enstrophy[0], float(run.velocity.std())]}))
"""
x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 processor")


def start(folder, script=RUN, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-c", script]
    return subprocess.Popen(command, cwd=folder, env=environment | variables, stdout=subprocess.PIPE)


def finish(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return json.loads(output)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """A copy that two processes have compiled at once, and their replies."""
    folder = tmp_path_factory.mktemp("compiled")
    for package, name in ((solver, "solver"), (simd, "illumap/simd")):
        shutil.copytree(Path(package.__file__).parent, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    return folder, [finish(process) for process in [start(folder), start(folder)]]


def test_a_later_process_finds_every_kernel_in_the_cache(compiled):
    folder, (first, second) = compiled
    later = finish(start(folder))
    assert later["hits"] == [1, 1, 1]
    assert later["values"] == first["values"] == second["values"]


def test_a_change_to_the_collision_is_compiled(compiled, tmp_path):
    folder, (before, _) = compiled
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    physics = tmp_path / "solver/physics.py"
    physics.write_bytes(physics.read_bytes().replace(b"start + slope * square", b"start"))
    after = finish(start(tmp_path))
    assert after["hits"] == [0, 0, 0]
    assert after["values"] != before["values"]


def test_another_processor_has_its_own_cache_and_the_same_flow(compiled):
    folder, (native, _) = compiled
    generic = finish(start(folder, NUMBA_CPU_NAME="generic"))
    assert generic["hits"] == [0, 0, 0]
    assert generic["values"] == pytest.approx(native["values"], rel=1e-4)


def test_the_other_vector_width_gives_the_same_flow(compiled, tmp_path):
    folder, (native, _) = compiled
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    with (tmp_path / "illumap/simd/compiler.py").open("a") as source:
        source.write("WIDTH = 8 if WIDTH == 16 else 16\n")
    other = finish(start(tmp_path))
    assert other["hits"] == [0, 0, 0]
    assert other["values"] == pytest.approx(native["values"], rel=1e-5)


@x86
def test_an_avx512_processor_gets_512_bit_arithmetic(compiled):
    script = """
import json, re, numba, numpy as np
from solver import Flow, cpu
lattice = cpu.CpuLattice(Flow(np.zeros((9, 40), bool), speed=0.05, tau=0.51, steps=50))
arrays = lattice.f, lattice.route, lattice.strips.seams, lattice.walls, lattice.constants
signature = tuple(map(numba.typeof, (*arrays, 2, 2, (0, 0, 0, 0))))
cpu.sweep.compile(signature)
print(json.dumps(sorted(set(re.findall(r"vfmadd.*%(.mm)", cpu.sweep.inspect_asm(signature))))))
"""
    target = {"NUMBA_CPU_NAME": "skylake-avx512", "NUMBA_CPU_FEATURES": "+avx512f"}
    assert finish(start(compiled[0], script, **target)) == ["zmm"]


def test_the_package_alone_imports_no_engine():
    script = """
import json, sys, illumap.cfd.solver
print(json.dumps([name for name in ("numba", "torch") if name in sys.modules]))
"""
    assert finish(start(None, script)) == []
