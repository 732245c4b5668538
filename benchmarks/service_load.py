"""What slows a study down: too few workers, fifty clients that wait for it, or its open page.

python benchmarks/service_load.py [workers] [waiting] [watching]
"""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cluster import session
from illumap.outlines import GENE_HIGH, GENE_LOW
from interfaces_bench import chromium, seconds_of
from local import serving

ROUNDS = 2
WATCHED = {
    "100,000 evaluations of polygons": {"problem": "polygons", "strategy": "map-elites", "budget": 100_000},
    "Six draft simulations": {"problem": "wind", "budget": 6},
}
genomes = iter(np.random.default_rng(0).uniform(GENE_LOW, GENE_HIGH, (1000, 16)))


def simulations_a_second(client, count, steps):
    start = time.perf_counter()
    for started in [
        client.start_simulation({"genome": next(genomes)}, preset="thesis", steps=steps) for _ in range(count)
    ]:
        while client.simulation(started.id, wait=0.5).state in ("queued", "running"):
            pass
    return count / (time.perf_counter() - start)


def workers():
    for count, steps in [(8, 100_000), (12, 30_000)]:
        rates = {1: [], 2: []}
        for cores in list(rates) * ROUNDS:
            with serving("cfd", "--workers", str(cores)) as (client, _):
                simulations_a_second(client, 4, 10_000)  # starts every worker
                rates[cores].append(simulations_a_second(client, count, steps))
        one, two = map(statistics.mean, rates.values())
        print(f"Simulations of {steps:,} steps a minute: {60 * one:.1f} with one worker, {60 * two:.1f} with two")
        print(f"  {two / one:.2f} times")


def waiting():
    with serving("--workers", "2") as (client, _), session() as http:
        client.create_study(problem="wind-thesis", budget=40, simulation={"steps": 100}).wait()  # starts every worker
        for clients in (0, 50):
            start, latencies = time.perf_counter(), []
            study = client.create_study(problem="wind-thesis", budget=32, seed=clients, simulation={"steps": 10_000})
            with ThreadPoolExecutor(clients + 1) as pool:
                calls = [pool.submit(study.wait) for _ in range(clients + 1)]
                while not calls[0].done():
                    latencies.append(seconds_of(lambda: http.get(f"{client.url}/healthz").raise_for_status()))
                    time.sleep(0.1)
            seconds, slowest = time.perf_counter() - start, 1000 * max(latencies)
            print(f"With {clients:2} more clients waiting: study {seconds:.1f} s, slowest /healthz {slowest:.0f} ms")


def watching():
    """The page is loaded before the clock starts, as it is when a user starts a study from it."""
    with serving("--workers", "1") as (client, _), chromium() as browser:
        for name, definition in WATCHED.items():
            seconds = []
            for run in range(2 * ROUNDS + 1):  # the first warms the workers up, and every second is watched
                with browser.new_page(viewport={"width": 1440, "height": 900}) as page:
                    if watched := run % 2 == 1:
                        page.goto(client.url)
                    # Another seed gives other designs, so that no simulation is found in the store.
                    start, study = time.perf_counter(), client.create_study(**definition, seed=run)
                    if watched:
                        page.goto(f"{client.url}/#/studies/{study.id}")
                    study.wait()
                    seconds.append(time.perf_counter() - start)
                    if watched:
                        page.wait_for_selector(".map [data-key]")
                study.delete()
            print(f"{name}: {np.mean(seconds[2::2]):.1f} s alone, {np.mean(seconds[1::2]):.1f} s with the map open")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (workers, waiting, watching)}
    for name in sys.argv[1:] or parts:
        parts[name]()
