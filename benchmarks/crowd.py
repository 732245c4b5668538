"""Many clients and many workers at once. Each trial fails if its promise is broken.

python benchmarks/crowd.py clients sqlite         # fifty ask and tell, and some drop their trials
python benchmarks/crowd.py evaluators postgresql  # 32 sleeping callers of ask and tell against one
python benchmarks/crowd.py workers postgresql     # 32 sleeping cfd workers against one
python benchmarks/crowd.py queue sqlite           # a single simulation behind a large study
"""

import argparse
import itertools
import random
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from cluster import BOWL, DATABASES, Cluster, bowl, session, until
from illumap.cfd.engines import AUTO
from illumap.jobs.heartbeat import serving
from illumap.store import tables

SPEED_UP = 28 / 32
TICK = 0.001  # of SQLite's clock


def clients(url, *, count=50, budget=3000, lease=2.0):
    """Calls without retries, so that every status is seen."""
    with session() as http:
        created = http.post(f"{url}/v1/studies", json=BOWL | {"budget": budget, "strategy": "map-elites"})
    path = f"{url}/v1/studies/{created.json()['id']}"
    leases, accepted, statuses, asks = defaultdict(list), [], [], []

    def call(http, action, body):
        while (response := http.post(f"{path}/{action}", json=body, timeout=120)).status_code == 503:
            statuses.append(response.json()["detail"])
            time.sleep(float(response.headers["Retry-After"]))
        assert response.ok, response.text
        return response.json()

    def client(number):
        rng = random.Random(number)
        with session() as http:
            while len(accepted) < budget:
                asked = time.time()
                trials = call(http, "ask", {"count": rng.choice([1, 1, 2, 8]), "lease_seconds": lease})["trials"]
                asks.append(time.time() - asked)
                for trial in trials:
                    leases[trial["id"]].append((asked, time.time()))
                if not trials:
                    time.sleep(lease / 4)
                elif rng.random() > 0.05:
                    told = {t["id"]: bowl(t["parameters"]) | {"mark": rng.random()} for t in trials}
                    results = [{"id": id, "values": values} for id, values in told.items()]
                    accepted.extend((id, told[id]) for id in call(http, "tell", {"results": results})["accepted"])

    start = time.perf_counter()
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(client, range(count)))
    seconds = time.perf_counter() - start
    with session() as http:
        stored = {each["id"]: each["values"] for each in http.get(f"{path}/samples?limit=10000").json()["samples"]}
    assert len(accepted) == budget, "a trial was accepted twice"
    assert stored == dict(accepted), "a result was lost"
    for id, spans in leases.items():  # each lease began at some time within its call
        for one, other in itertools.combinations(spans, 2):
            assert max(other[1] - one[0], one[1] - other[0]) >= lease - TICK, f"trial {id} was under two leases"
    print(
        f"{count} clients: {budget / seconds:.0f} results a second; {sum(len(s) > 1 for s in leases.values())} trials "
        f"leased again; an ask takes {1000 * np.median(asks):.0f} ms, at most {max(asks):.1f} s; "
        f"told to retry: {dict(Counter(statuses)) or 'never'}"
    )


def evaluators(cluster, count, budget, seconds):
    """Evaluations a second, from the study's creation to its last result."""
    client, told = cluster.client("search"), []

    def evaluate(parameters):
        time.sleep(seconds * random.Random(str(parameters)).uniform(0.9, 1.1))
        told.append(time.perf_counter())
        return bowl(parameters)

    start, study = time.perf_counter(), client.create_study(**BOWL, budget=budget)
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda _: study.evaluate(evaluate), range(count)))
    return budget / (max(told) - start)


def workers(cluster, count, budget, seconds):
    sleepers = start_sleepers(cluster, count, seconds)
    start = time.perf_counter()
    study = cluster.client("search").create_study(problem="wind-thesis", strategy="auto", budget=budget, seed=count)
    until(lambda: study.status(wait=0.5).state not in ("queued", "running"), "the study's end", 3600)
    rate = budget / (time.perf_counter() - start)
    assert study.wait().failed == 0
    for process in sleepers:
        process.terminate()
        process.wait()
    return rate


def start_sleepers(cluster, count, seconds):
    command = [sys.executable, Path(__file__).with_name("sleeper.py"), str(seconds)]
    sleepers = [cluster.start(command) for _ in range(count)]
    until(lambda: len(serving(cluster.store, AUTO["cpu"], timeout=60)) >= count, "the workers")
    return sleepers


def scaling(cluster, rate_of, *, count, budget, seconds):
    """With the default strategy. Evaluations take `seconds`, give or take a tenth."""
    warm = cluster.client("search").create_study(problem="polygons", budget=48)  # imports and compiles
    warm.wait()
    one, many = rate_of(cluster, 1, 2, seconds), rate_of(cluster, count, budget, seconds)
    ideal = 1 / seconds  # as the two evaluations of the lone one may be long or short ones
    print(f"Evaluations of {seconds} s, a second: {one:.3f} with one, {many:.3f} with {count}")
    print(f"  {many / one:.1f} times as many, or {many / ideal:.1f} times those of one that never waits")
    assert many / ideal >= SPEED_UP * count


def queue(cluster, *, batch=1000, seconds=0.2):
    start_sleepers(cluster, 2, seconds)
    strategy, c = {"name": "map-elites", "initial": batch, "batch": batch}, tables.simulations.c
    cluster.client("search").create_study(problem="wind-thesis", strategy=strategy, budget=10 * batch)
    until(lambda: cluster.count(tables.simulations, c.state == "queued") > batch / 2, "a long queue")
    ahead, start = cluster.count(tables.simulations, c.state == "queued"), time.perf_counter()
    cluster.client("cfd").simulate({"mask": [[1]]}, preset="thesis")
    took = time.perf_counter() - start
    print(f"With {ahead} simulations of {seconds} s queued for two workers, a single one took {took:.2f} s")
    assert took < ahead * seconds / 20


def main(trial, database, **scale):
    with Cluster(database) as cluster:
        for service in ["search"] if trial == "clients" else ["search", "surrogate", "cfd"]:
            cluster.serve(service)
            if service != "cfd":
                cluster.worker(service)
        if trial == "clients":
            clients(cluster.client("search").url, budget=50, count=1, lease=0.1)  # until the worker is ready
            clients(cluster.url("search"))
        elif trial == "queue":
            queue(cluster)
        else:
            scaling(cluster, globals()[trial], **scale)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trial", choices=["clients", "evaluators", "workers", "queue"])
    parser.add_argument("database", choices=DATABASES)
    parser.add_argument("--count", type=int, default=32, help="of evaluators or workers")
    parser.add_argument("--budget", type=int, default=1024, help="of their study")
    parser.add_argument("--seconds", type=float, default=10, help="that each of its evaluations sleeps")
    main(**vars(parser.parse_args()))
