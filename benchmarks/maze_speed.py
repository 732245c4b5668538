"""Maze episodes on one core: the simulator beside NumPy, then through HTTP, and the thesis's whole study."""

import subprocess
import tempfile
import timeit

import numpy as np
from threadpoolctl import threadpool_limits

import maze_numpy
from local import ILLUMAP, serving, timed
from maze_runs import HIDDEN, episodes


def seconds(function, weights, repeat):
    return min(timeit.repeat(lambda: function(weights), number=1, repeat=repeat))


def main():
    print("| Hidden | Random controllers | Simulator | NumPy | Times faster | Through the client | Same ends |")
    with serving("phenotype", "--workers", "0") as (client, _):
        for hidden in HIDDEN:
            for count in (30, 1000, 10_000):
                weights = np.random.default_rng(0).uniform(-1, 1, (count, 10 * hidden + 2))
                same = abs(episodes(weights).end - maze_numpy.drive(weights)[:, 1:3]).max(axis=1) < 1e-3
                ours, peer = seconds(episodes, weights, 3), seconds(maze_numpy.drive, weights, 3 if count < 5000 else 1)
                http = seconds(lambda rows: client.drive(weights=rows), weights, 3)
                times = f"{1e3 * ours:,.1f} ms | {1e3 * peer:,.0f} ms | {peer / ours:.0f} | {1e3 * http:,.1f} ms"
                print(f"| {hidden} | {count:,} | {times} | {same.mean():.0%} |", flush=True)
    with tempfile.TemporaryDirectory() as folder, timed("illumap run maze"):
        subprocess.run([*ILLUMAP, "run", "maze"], cwd=folder, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
