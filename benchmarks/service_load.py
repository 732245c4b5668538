"""Two workers against one, a study under 50 waiting clients, and the time of small calls over HTTP."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import requests

from illumap.outlines import GENE_HIGH, GENE_LOW
from local import serving

ROUNDS = 2
genomes = iter(np.random.default_rng(0).uniform(GENE_LOW, GENE_HIGH, (1000, 16)))


def simulations_a_second(client, count, steps):
    start = time.perf_counter()
    for started in [
        client.start_simulation({"genome": next(genomes)}, preset="thesis", steps=steps) for _ in range(count)
    ]:
        while client.simulation(started.id, wait=0.5).state in ("queued", "running"):
            pass
    return count / (time.perf_counter() - start)


def scaling(count, steps):
    rates = {1: [], 2: []}
    for workers in list(rates) * ROUNDS:
        with serving("cfd", "--workers", str(workers)) as (client, _):
            simulations_a_second(client, 4, 10_000)  # starts every worker
            rates[workers].append(simulations_a_second(client, count, steps))
    one, two = map(statistics.mean, rates.values())
    print(f"Simulations of {steps:,} steps a minute: {60 * one:.1f} with one worker, {60 * two:.1f} with two")
    print(f"  {two / one:.2f} times")


def milliseconds(call):
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def waiting(client):
    for clients in (0, 50):
        start, latencies = time.perf_counter(), []
        study = client.create_study(problem="wind-thesis", budget=32, seed=clients, simulation={"steps": 10_000})
        with ThreadPoolExecutor(clients + 1) as pool:
            calls = [pool.submit(study.wait) for _ in range(clients + 1)]
            while not calls[0].done():
                latencies.append(milliseconds(lambda: requests.get(f"{client.url}/healthz").raise_for_status()))
                time.sleep(0.1)
        seconds = time.perf_counter() - start
        print(f"With {clients:2} more clients waiting: study {seconds:.1f} s, slowest /healthz {max(latencies):.0f} ms")


def small_calls(client):
    x = np.random.default_rng(0).random((256, 16))
    model = client.fit(x=x, y=np.sin(x.sum(axis=1)))
    study = client.create_study(problem="polygons", budget=64)
    study.wait()
    calls = {
        "read a study": study.status,
        "predict one row from 256": lambda: client.predict(model.id, x[:1]),
        "read an archive of 64 samples": study.archive,
        "simulate 100 steps": lambda: client.simulate({"genome": next(genomes)}, preset="thesis", steps=100),
    }
    for label, call in calls.items():
        print(f"{label:32} {statistics.median(milliseconds(call) for _ in range(31)):6.1f} ms")


scaling(8, 100_000)
scaling(12, 30_000)
with serving("--workers", "2") as (client, _):
    client.create_study(problem="wind-thesis", budget=40, simulation={"steps": 100}).wait()  # starts every worker
    waiting(client)
    small_calls(client)
