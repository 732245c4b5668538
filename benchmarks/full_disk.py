"""Fills the store's disk under a running study, twice. Linux only, and as root, since it mounts a small tmpfs.

    python benchmarks/full_disk.py sqlite

The first time it only makes room again. The second time it kills every process first, and opens the full store.
"""

import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from cluster import BOWL, Cluster, bowl, until
from illumap.errors import Unavailable

PADDING = {f"value {number}": number / 7 for number in range(200)}  # to use up the room within the store's files


def run(cluster, full):
    """`full` is a context in which the store can't grow. Returns what callers were told then."""
    told, errors = {}, []

    def start():
        cluster.serve("search")
        cluster.worker("search")
        return cluster.client("search", retries=0)

    def evaluate():
        for trial in study.ask(20, wait=2):
            values = bowl(trial.parameters) | PADDING
            study.tell([{"id": trial.id, "values": values}])
            told[trial.id] = values
        return True

    def succeeds():
        with suppress(Unavailable):
            return evaluate()

    def fails():
        try:
            evaluate()
        except Unavailable as error:
            errors.append(str(error))
            return "being chosen" not in errors[-1]

    study = start().create_study(**BOWL, budget=10**6, strategy="map-elites")
    until(succeeds, "the first results")
    with full():
        until(fails, "a full disk")
        if not cluster.postgres:  # which may have stopped
            assert study.status().evaluations == len(told)
    until(succeeds, "results, now that there is room")
    with full():
        until(fails, "a full disk")
        for process in list(cluster.processes):
            cluster.kill(process)
        if not cluster.postgres:
            cluster.store.dispose()
            cluster.serve("search")
            assert cluster.client("search").study(study.id).status().evaluations == len(told)
            cluster.kill(cluster.processes[0])
    start()
    until(succeeds, "results after the restart")
    stored = {sample.id: sample.values for sample in study.samples()}
    assert told.items() <= stored.items(), "an acknowledged result was lost"
    if not cluster.postgres:
        with cluster.store.connect() as connection:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
    return {error for error in errors if "being chosen" not in error}


@contextmanager
def filled(folder):
    with suppress(OSError), (folder / "ballast").open("wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(2**16))
    try:
        yield
    finally:
        (folder / "ballast").unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as disk:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=160m", "tmpfs", disk], check=True)
        try:
            with Cluster(sys.argv[1], ["search"], disk=disk) as cluster:
                print(*run(cluster, lambda: filled(Path(disk))), sep="\n")
                print("Every acknowledged result is there, and the study went on.")
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)
