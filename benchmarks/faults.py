"""Runs a simulated study and one by ask and tell while their processes are killed and frozen and the database goes.

    python benchmarks/faults.py postgresql
    python benchmarks/faults.py sqlite

It fails unless each study ends with exactly its budget of successful samples, every acknowledged tell is among them,
the simulated study has the same samples as one that was left in peace, and no log or export has a secret.
"""

import argparse
import gzip
import itertools
import random
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

from cluster import BOWL, DATABASES, PASSWORD, TOKEN, Cluster, bowl, until
from illumap.errors import Unavailable
from illumap.store import tables
from illumap.store.database import now
from illumap.store.records import find

TELLERS = 4
STRATEGY = {"name": "sphen", "generations": 8}  # it has models, so it needs every service, but it chooses quickly
SERVICES = ("search", "cfd", "surrogate")
KINDS = [(role, service) for role in ("worker", "serve") for service in SERVICES]


class Storm:
    def __init__(self, cluster, evaluations, batch):
        self.cluster, self.evaluations = cluster, evaluations
        self.running = {kind: [self._start(kind)] for kind in KINDS}
        self.client = cluster.client("search", retries=3)
        strategy = STRATEGY | {"batch": batch, "initial": batch, "overlap": batch // 2}
        self.wind = {
            "problem": "wind-thesis",
            "simulation": {"steps": 100},
            "budget": evaluations,
            "strategy": strategy,
        }
        self.simulated = self.client.create_study(**self.wind)
        self.told = self.client.create_study(**BOWL, budget=evaluations, strategy=strategy)
        self.accepted, self.ignored = {}, set()
        self.calm, self.over = threading.Event(), threading.Event()
        self._marks, self._reached = itertools.count(), 0

    def progress(self):
        study = find(self.cluster.store, tables.studies, self.simulated.id)
        assert study.state != "failed", study.reason
        self._reached = study.samples
        return study.samples

    def await_progress(self, samples):
        until(lambda: self.progress() >= min(samples, self.evaluations), f"sample {samples}")

    def kill(self, kind, rng):
        """The last of its kind is replaced, and no other."""
        processes = self.running[kind]
        self.cluster.kill(processes.pop(rng.randrange(len(processes))))
        if processes:
            return f"kill -9 {' '.join(kind)}, never replaced"
        processes.append(self._start(kind))
        return f"kill -9 {' '.join(kind)}"

    def freeze(self, service):
        """Stops the service's workers until a new one has taken over, and then wakes them."""
        frozen = list(self.running["worker", service])
        for process in frozen:
            process.send_signal(signal.SIGSTOP)
            while not self.cluster.postgres and not self._is_writable():  # nobody can take SQLite's lock from it
                process.send_signal(signal.SIGCONT)
                time.sleep(0.1)
                process.send_signal(signal.SIGSTOP)
        self.running["worker", service].append(self._start(("worker", service)))
        time.sleep(self.cluster.settings.heartbeat_timeout)
        self.await_progress(self.progress() + self.wind["strategy"]["batch"])
        for process in frozen:
            process.send_signal(signal.SIGCONT)
        return f"froze and woke worker {service}"

    def outage(self, seconds):
        self._await_starts()
        if postgres := self.cluster.postgres:
            postgres.crash()
            time.sleep(seconds)
            postgres.start()
            return f"PostgreSQL crashed and was down for {seconds} s"
        with closing(sqlite3.connect(self.cluster.store.url.database, timeout=60)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            time.sleep(seconds)
        return f"SQLite was locked for {seconds} s"

    def tell(self):
        """An evaluator. It keeps pace with the simulated study, so that both meet every fault."""
        while not self.over.wait(0.02):
            if len(self.accepted) + len(self.ignored) > self._reached + TELLERS and not self.calm.is_set():
                continue
            with suppress(Unavailable):  # then its lease runs out
                for trial in self.told.ask(2, lease_seconds=5):
                    values = bowl(trial.parameters) | {"mark": next(self._marks)}
                    if self.told.tell([{"id": trial.id, "values": values}]).accepted:
                        assert trial.id not in self.accepted, f"trial {trial.id} was accepted twice"
                        self.accepted[trial.id] = values
                    else:
                        self.ignored.add(trial.id)

    def check(self):
        simulated, told = (self._samples(study) for study in (self.simulated, self.told))
        assert not self.ignored - set(told), "a tell was ignored, but its trial has no result"
        assert all(told[id].values == values for id, values in self.accepted.items()), "an accepted tell was lost"
        assert all(bowl(sample.parameters).items() <= sample.values.items() for sample in told.values())
        assert self.cluster.count(tables.flows) == len({sample.simulation for sample in simulated.values()})
        assert self._samples(self.client.create_study(**self.wind)) == simulated, "the faults changed the study"
        assert all(process.poll() is None for process in self.cluster.processes), "a process ended by itself"
        export = self.simulated.download("export", self.cluster.folder / "export")
        for text in (gzip.decompress(export.read_bytes()).decode(), self.cluster.log.read_text()):
            assert self.simulated.id in text or "wind-thesis" in text
            assert TOKEN not in text and PASSWORD not in text, "a secret got out"

    def _samples(self, study):
        until(lambda: study.status(wait=1).state not in ("queued", "running"), "the study's end", 1800)
        status, samples = study.wait(), list(study.samples())
        assert (status.evaluations, status.failed, status.pending) == (self.evaluations, 0, 0), status
        assert sorted(sample.id for sample in samples) == list(range(self.evaluations))
        return {sample.id: sample for sample in samples}

    def _start(self, kind):
        role, service = kind
        return getattr(self.cluster, role)(service)

    def _await_starts(self):
        """A process that finds no store as it starts says so and ends, and here no supervisor starts another."""
        with self.cluster.store.connect() as connection:
            beaten = tables.workers.c.beat > now(connection)
        workers = sum(len(processes) for (role, _), processes in self.running.items() if role == "worker")
        until(lambda: self.cluster.count(tables.workers, beaten) == workers, "every worker's heartbeat")
        for service in SERVICES:
            self.cluster.client(service)

    def _is_writable(self):
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(self.cluster.store.url.database, 2)) as c:
            return c.execute("BEGIN IMMEDIATE")


def run(database, *, evaluations=1024, batch=16, kills=50, frozen=("search", "cfd"), outage=10, timeout=4, seed=0):
    rng, start = random.Random(seed), time.monotonic()
    settings = {"heartbeat_timeout": timeout, "token": TOKEN, "log_level": "DEBUG"}
    with Cluster(database, **settings) as cluster, ThreadPoolExecutor(TELLERS) as pool:
        storm = Storm(cluster, evaluations, batch)
        victims = [kind for _ in range(0, kills, len(KINDS)) for kind in rng.sample(KINDS, len(KINDS))][:kills]
        faults = [partial(storm.kill, kind, rng) for kind in victims]
        faults.insert(len(faults) // 2, partial(storm.outage, outage))
        for service in frozen:
            faults.insert(rng.randrange(len(faults) // 2), partial(storm.freeze, service))
        tellers = [pool.submit(storm.tell) for _ in range(TELLERS)]
        try:
            for number, fault in enumerate(faults):
                storm.await_progress(1 + int(0.9 * evaluations * number / len(faults)))
                print(f"{time.monotonic() - start:5.0f} s, sample {storm.progress():4}: {fault()}", flush=True)
            storm.calm.set()
            for service in SERVICES:
                cluster.client(service)
            storm.await_progress(evaluations)
            until(lambda: storm.told.status().state == "done" or any(t.done() for t in tellers), "the last tell")
            storm.over.set()
            for teller in tellers:
                teller.result()
            storm.check()
        finally:
            storm.over.set()
        print(
            f"{database}: both studies have exactly {evaluations:,} successful samples after {kills} kills, in "
            f"{time.monotonic() - start:.0f} s. All {len(storm.accepted):,} accepted tells are there, and "
            f"{len(storm.ignored)} repeated ones changed nothing."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("database", choices=DATABASES)
    for name in ("evaluations", "kills", "outage", "seed"):
        parser.add_argument(f"--{name}", type=int, default=run.__kwdefaults__[name])
    run(**vars(parser.parse_args()))
