"""Time one simulation on 1, 2, 4 ... cores."""

import os
import time

import numpy as np

from illumap.cfd.solver import Flow, cpu

STEPS = {(300, 200): 30_000, (2000, 1000): 1000}


def rate(grid: tuple[int, int], cores: int) -> float:
    (nx, ny), (x, y) = grid, np.indices(grid)
    flow = Flow(np.hypot(x - nx / 4, y - ny / 2) < 0.16 * ny, speed=0.04, tau=0.501, steps=STEPS[grid])
    # The clock starts at the first report, which leaves out the set-up and any compilation.
    reports = []
    cpu.simulate(flow, on_progress=lambda step: reports.append((step, time.perf_counter())), cores=lambda: cores)
    steps, seconds = np.subtract(reports[-1], reports[0])
    return flow.solid.size * steps / seconds / 1e6


if __name__ == "__main__":
    for grid in STEPS:
        for power in range((os.cpu_count() or 1).bit_length()):
            print(f"{grid}, {2**power} cores: {rate(grid, 2**power):.0f} million cell updates a second")
