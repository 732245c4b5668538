"""Time one large simulation on 1, 2, 4 ... cores."""

import os
import time

import numpy as np

from illumap.cfd.solver import Flow, cpu

GRID, STEPS = (2000, 1000), 1000


def rate(cores: int) -> float:
    x, y = np.indices(GRID)
    flow = Flow(np.hypot(x - 500, y - 500) < 160, speed=0.04, tau=0.501, steps=STEPS)
    # The clock starts at the first report, which leaves out the set-up and any compilation.
    reports = []
    cpu.simulate(flow, on_progress=lambda step: reports.append((step, time.perf_counter())), cores=lambda: cores)
    steps, seconds = np.subtract(reports[-1], reports[0])
    return flow.solid.size * steps / seconds / 1e6


if __name__ == "__main__":
    for power in range((os.cpu_count() or 1).bit_length()):
        print(f"{2**power:3} cores: {rate(2**power):6.0f} million cell updates a second")
