"""What choosing a batch of 16 costs, beside one simulation of the thesis on the same core. Use an idle machine."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from harness import Study
from illumap.cfd.solver.cpu import simulate
from illumap.cfd.solver.flow import thesis_flow
from illumap.search.loop import Search


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def main():
    study = Study(problem="polygons")
    print("| Samples | Refitting all three models | Between refits |\n|---|---|---|")
    for samples in (64, 256, 1024):
        history = study.run(samples).history
        search = Search(study.definition, study.fit)  # it has no fits cached the first time
        cold, warm = (seconds(search.propose, history, 16) for _ in range(2))
        print(f"| {samples:,} | {cold:.2f} s | {warm:.2f} s |", flush=True)

    disc = np.hypot(*np.ogrid[-31.5:32, -31.5:32]) < 20
    simulate(thesis_flow(disc, steps=100))  # compiles
    print(f"\nOne simulation: {seconds(simulate, thesis_flow(disc, steps=100_000)):.2f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
