"""Time the CPU engine beside lbmpy and Lettuce on one core. Exits with 1 if a target is missed.

Needs lbmpy, a C++ compiler and the lettuce extra. Pin it: taskset -c 0 python benchmarks/solver_speed.py
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

import solver_lbmpy
from illumap.cfd.solver import cpu, lettuce, thesis_flow
from illumap.simd.compiler import TARGET, WIDTH

Grid = tuple[int, int]
SMALL, THESIS, LARGE = (150, 100), (300, 200), (2000, 1000)
PEERS = {"lbmpy": "lbmpy", "lbmpy, thesis model": "thesis"}
TARGETS = [
    (("cpu", THESIS), ("lbmpy", THESIS), 2),
    (("cpu", LARGE), ("lbmpy", LARGE), 2),
    (("cpu", THESIS), ("lbmpy, thesis model", THESIS), 2),
    (("cpu", LARGE), ("lbmpy, thesis model", LARGE), 2),
    (("cpu", SMALL), ("cpu", THESIS), 1),
    (("cpu", THESIS), ("lettuce", THESIS), 100),
]
ROUNDS = 9
UPDATES = 100_000_000  # in one timing of a compiled kernel


def engine(name: str, grid: Grid) -> Callable[[int], None]:
    """The thesis's flow round its largest circle, stretched to the grid, with boundaries and sampling."""
    x, y = np.mgrid[:64, :64] - 31.5
    flow = thesis_flow(np.hypot(x, y) < 32, steps=100)
    cells = [np.arange(new) * old // new for new, old in zip(grid, THESIS, strict=True)]
    flow = replace(flow, solid=flow.solid[np.ix_(*cells)])
    lattice = cpu.CpuLattice(flow) if name == "cpu" else lettuce.LettuceLattice(flow, "cpu")

    def advance(steps: int) -> None:
        for _ in range(steps // flow.interval):
            if fault := lattice.advance(flow.interval).fault():
                raise RuntimeError(f"{name} diverged on {grid}: {fault}")

    return advance


def label(name: str, grid: Grid) -> str:
    return f"{name} ({grid[0]} x {grid[1]})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verbose", action="store_true", help="show every lbmpy variant that is tried")
    log = print if parser.parse_args().verbose else lambda line: None
    torch.set_num_threads(1)
    print(f"Processor {TARGET[1]}, {WIDTH} floats a vector. Tuning lbmpy takes a few minutes.", flush=True)

    contestants = {("cpu", grid): engine("cpu", grid) for grid in (SMALL, THESIS, LARGE)}
    contestants["lettuce", THESIS] = engine("lettuce", THESIS)
    for name, eddy in PEERS.items():
        variant = solver_lbmpy.Variant(eddy=eddy)
        for grid in (THESIS, LARGE):
            variant = solver_lbmpy.tune(grid, variant, log)
            print(f"{label(name, grid)}: {variant}", flush=True)
            contestants[name, grid] = solver_lbmpy.build(variant, grid)

    # Turn by turn, so that a busy moment of the machine falls on all alike. The first round only warms up.
    timings: dict[tuple[str, Grid], list[float]] = {key: [] for key in contestants}
    for _ in range(1 + ROUNDS):
        for (name, grid), advance in contestants.items():
            cells = grid[0] * grid[1]
            steps = 50 if name == "lettuce" else 50 * max(1, UPDATES // (50 * cells))
            start = time.perf_counter()
            advance(steps)
            timings[name, grid].append(cells * steps / (time.perf_counter() - start) / 1e6)
    rates = {key: statistics.median(values[1:]) for key, values in timings.items()}

    print(f"\nMillion cell updates a second, median of {ROUNDS}")
    for key, rate in rates.items():
        print(f"{label(*key):36}{rate:8.1f}")
    print()
    missed = False
    for ours, other, target in TARGETS:
        ratio = rates[ours] / rates[other]
        verdict = "met" if ratio >= target else "MISSED"
        print(f"{label(*ours):18} / {label(*other):36}{ratio:7.2f}   target {target}: {verdict}")
        missed |= ratio < target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
