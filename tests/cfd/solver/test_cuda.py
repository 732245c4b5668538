"""The CUDA engine, as far as it can be tested without a GPU."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support import ROOT

pytest.importorskip("numba_cuda", reason="needs the cuda extra")

from cuda.pathfinder import find_nvidia_binary_utility
from numba import cuda

from illumap.cfd.solver.cuda import nested_kernels
from illumap.cfd.solver.cuda.card import Card
from illumap.cfd.solver.cuda.kernels import advancer, starter
from illumap.cfd.solver.cuda.nested import TILE
from illumap.cfd.solver.cuda.tiles import choose

CARDS = {
    (9, 0): Card("H100", 132, 232_448, 12.8),
    (8, 9): Card("RTX 4060 Laptop", 24, 101_376, 5.5),
    (7, 5): Card("GTX 1650", 14, 65_536, 5.5),
}


def test_the_engine_and_the_batcher_pass_their_tests_in_the_simulator():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/cfd/gpu"]
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    ran = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "skipped" not in ran.stdout


@pytest.mark.parametrize("capability", CARDS, ids=[card.name for card in CARDS.values()])
def test_the_kernels_compile_to_float32_in_registers(capability, monkeypatch, tmp_path):
    if not (ptxas := find_nvidia_binary_utility("ptxas")):
        pytest.skip("needs ptxas, from the dev extra")
    # Numba asks the driver for this when it compiles a function that a kernel calls.
    monkeypatch.setattr(
        "numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=capability)
    )
    tiling = choose((300, 200), 50, CARDS[capability])
    outdoors = nested_kernels.advancer(TILE), nested_kernels.reader(TILE.threads)
    for kernel in (advancer(tiling, 50), starter(tiling.grid, tiling.threads), *outdoors):
        ptx, _ = cuda.compile_ptx(kernel.function, kernel.signature, cc=capability, **kernel.options)
        assert "add.ftz.f32" in ptx
        assert ".f64" not in ptx
        assert "ld.global.nc" not in ptx  # such a load would miss what other blocks write
        (tmp_path / "kernel.ptx").write_text(ptx)
        command = [ptxas, "-v", "-arch=sm_{}{}".format(*capability), "kernel.ptx"]
        report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
        assert " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in report
        static = re.search(r"(\d+) bytes smem", report)
        assert kernel.shared_bytes + (int(static[1]) if static else 0) <= CARDS[capability].shared_bytes


@pytest.mark.parametrize("grid", [(3, 3), (150, 100), (300, 200), (31, 1500), (2000, 1000)])
@pytest.mark.parametrize("card", CARDS.values(), ids=lambda card: card.name)
def test_tiles_fit_the_card_and_cover_the_grid(card, grid):
    tiling = choose(grid, 50, card)
    assert tiling.threads <= 1024
    assert tiling.shared_bytes < card.shared_bytes
    for size, count, core, room in zip(grid, tiling.counts, tiling.core, tiling.room, strict=True):
        assert (count - 1) * core < size <= count * core
        assert core <= room


def test_the_engine_imports_only_numpy_and_numba():
    names = "flask", "illumap.contracts", "psutil", "pydantic", "sqlalchemy", "torch"
    script = f"import sys; sys.modules.update(dict.fromkeys({names})); import illumap.cfd.solver.cuda.check"
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0
