"""Check and time every engine, beside the GPU's copy bandwidth. Exits with 1 if a check or a target is missed.

It runs from a checkout, with only NumPy, Numba, numba-cuda, torch and Lettuce installed.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

sys.path.extend(str(Path(__file__).resolve().parents[1] / root) for root in ("services", "shared"))

from illumap.cfd.solver import Flow, cpu, cuda, lettuce, thesis_flow
from illumap.cfd.solver.cuda.check import TOLERANCE, difference, open_difference, small_open_case
from illumap.cfd.solver.nest import updates
from illumap.cfd.solver.open_air import Extent, open_flow
from open_cases import circle
from solver_reference import SHAPES, TOLERANCES

BYTES_PER_UPDATE = 72  # nine floats read and written
COPY_SHARE, TIMES_LETTUCE = 0.8, 100
ROUNDS = 5
X, Y = np.mgrid[:64, :64]
LOPSIDED = [
    (Y > 8) & (Y - 8 < 0.7 * X),
    ((X + Y - 60) / 40) ** 2 + ((X - Y + 6) / 14) ** 2 < 1,
    ((X == 20) & (Y > 5)) | ((X > 20) & (X < 50) & (Y > 52)),
]

Verdict = tuple[str, bool]


def circles(count: int, steps: int) -> list[Flow]:
    return [thesis_flow(np.hypot(X - 31.5, Y - 31.5) < radius, steps=steps) for radius in np.linspace(20, 8, count)]


def large(steps: int) -> Flow:
    (flow,) = circles(1, steps)
    return replace(flow, solid=np.pad(flow.solid, ((200, 1500), (400, 400))))


def seconds_of(work: Callable[[], object]) -> list[float]:
    """Wall times, after one run that compiles and warms up."""
    times = []
    for _ in range(1 + ROUNDS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times[1:]


def copy_bandwidth() -> float:
    """Bytes read and written each second, between arrays far larger than any cache."""
    source = torch.rand(min(2**28, torch.cuda.mem_get_info()[0] // 16), device="cuda")
    target, copies = torch.empty_like(source), 50

    def copy() -> None:
        for _ in range(copies):
            target.copy_(source)
        torch.cuda.synchronize()

    return 2 * copies * source.nbytes / statistics.median(seconds_of(copy))


def agreement(gpu: bool) -> list[Verdict]:
    flows = [thesis_flow(mask, steps=500) for mask in LOPSIDED]
    runs = {"cpu": [*map(cpu.simulate, flows)], "lettuce": [*map(lettuce.simulate, flows)]}
    pairs = [("cpu", "lettuce")]
    if gpu:
        runs["cuda"] = cuda.simulate_many(flows)
        pairs += [("cuda", "cpu"), ("cuda", "lettuce")]
    worst = {(one, other): np.max([*map(difference, runs[one], runs[other])]) for one, other in pairs}
    if gpu:
        worst["cuda's open flow", "cpu"] = open_difference(small_open_case(), [32, 480])
    return [
        (f"{one} against {other} after 500 steps: {error:.1e}, limit {TOLERANCE:.0e}", error < TOLERANCE)
        for (one, other), error in worst.items()
    ]


def independence() -> Verdict:
    """The flow is chaotic, so one stale read among the blocks would show."""
    flows = [replace(flow, steps=20_000 + 350 * index) for index, flow in enumerate(circles(40, 50))]
    same = sum(
        difference(run, cuda.simulate(flow)) == 0 for run, flow in zip(cuda.simulate_many(flows), flows, strict=True)
    )
    return f"flows with the same bits in a batch as alone: {same} of {len(flows)}", same == len(flows)


def reference(path: Path) -> list[Verdict]:
    shapes, steps = json.loads(path.read_text()), 100_000
    masks = [np.array([list(row) for row in shape["mask"]]) == "1" for shape in shapes]
    runs = cuda.simulate_many([thesis_flow(mask, steps=steps) for mask in masks])
    verdicts = []
    for name, limit in TOLERANCES.items():
        means = np.array([getattr(run, name)[run.step > steps / 2].mean() for run in runs])
        worst = np.abs(means / [shape[name] for shape in shapes] - 1).max()
        verdicts.append(
            (f"cuda's {name} on {len(runs)} reference shapes: {worst:.1%}, limit {limit:.0%}", worst <= limit)
        )
    return verdicts


def rate(label: str, simulate: Callable[[Sequence[Flow]], object], flows: Sequence[Flow], copy: float | None) -> float:
    """Prints a row, and returns the cell updates a second of whole runs, from the flows to their results."""
    times = seconds_of(partial(simulate, flows))
    median = statistics.median(times)
    updates = sum(flow.solid.size * flow.steps for flow in flows) / median
    share = f"{updates * BYTES_PER_UPDATE / copy:9.1%}" if copy else ""
    each = flows[0].solid.size * 100_000 / updates
    print(f"{label:32}{updates / 1e6:12,.1f}{np.ptp(times) / median:8.1%}{each:18.3f}{share}", flush=True)
    return updates


def open_speed(engine: Any, cells: int, flows: int) -> None:
    """Prints a row for a circle with so many cells across, sampled as a simulation is."""
    ring, interval, samples = circle(cells / 2), 8 * cells, 20
    flow = open_flow([ring], [], Extent.around(ring, cells), width=cells)
    lattices = [engine.OpenLattice(flow) for _ in range(flows)]
    with ThreadPoolExecutor(flows) as pool:
        times = seconds_of(lambda: [*pool.map(lambda one: [one.advance(interval) for _ in range(samples)], lattices)])
    label, median = f"open, {engine.__name__.rpartition('.')[2]}, {flows} of {cells} cells", statistics.median(times)
    cells = flows * updates(flow.grid, flow.levels, samples * interval)
    print(f"{label:32}{cells / median / 1e6:12,.1f}{np.ptp(times) / median:8.1%}")


def speed(gpu: bool) -> list[Verdict]:
    copy = copy_bandwidth() if gpu else None
    if copy:
        print(f"{torch.cuda.get_device_name()} copies {copy / 1e9:,.0f} GB/s, read and written")
    print(f"{'':32}{'M updates/s':>12}{'spread':>8}{'s/100,000 steps':>18}{'of copy':>9}")
    rate("cpu, one core", lambda flows: cpu.simulate(*flows), circles(1, 5000), None)
    rate("lettuce, one core", lambda flows: lettuce.simulate(*flows, device="cpu"), circles(1, 50), None)
    open_speed(cpu, 40, 1)
    if not copy:
        return []
    for cells, flows in [(20, 1), (20, 16), (40, 1), (40, 16), (80, 1), (80, 16)]:
        open_speed(cuda, cells, flows)
    peer = rate("lettuce, GPU", lambda flows: lettuce.simulate(*flows), circles(1, 500), copy)
    rate("lettuce, GPU, 2000 x 1000", lambda flows: lettuce.simulate(*flows), [large(200)], copy)
    rates = {n: rate(f"cuda, batch of {n}", cuda.simulate_many, circles(n, 100_000), copy) for n in (1, 4, 16, 32)}
    rate("cuda, 2000 x 1000", cuda.simulate_many, [large(100_000)], copy)
    share, times = rates[16] * BYTES_PER_UPDATE / copy, rates[16] / peer
    return [
        (f"batch of 16 against the copy bandwidth: {share:.0%}, target {COPY_SHARE:.0%}", share >= COPY_SHARE),
        (f"batch of 16 against Lettuce on the GPU: {times:,.0f} times, target {TIMES_LETTUCE}", times >= TIMES_LETTUCE),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", type=Path, default=SHAPES, help="the thesis author's reference shapes")
    shapes, gpu = parser.parse_args().shapes, torch.cuda.is_available()
    torch.set_num_threads(1)

    verdicts = speed(gpu) + agreement(gpu)
    if not gpu:
        print("Skipped the cuda engine: torch finds no GPU.")
    elif not shapes.exists():
        print(f"Skipped the reference shapes: they are not at {shapes}. Name the file with --shapes.")
    verdicts += [independence()] if gpu else []
    verdicts += reference(shapes) if gpu and shapes.exists() else []
    print()
    for text, met in verdicts:
        print(f"{'ok' if met else 'MISSED':8}{text}")
    return int(not all(met for _, met in verdicts))


if __name__ == "__main__":
    sys.exit(main())
