"""The scripts in benchmarks/, made small and without their timings."""

import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

import crowd
import faults
import full_disk
import limits
from cluster import BOWL, DATABASES, Cluster, until
from illumap.errors import Unavailable
from illumap.store.records import find
from illumap.store.tables import simulations, studies
from sound import SERVICES
from support import ROOT


def test_kills_a_frozen_worker_and_a_crash_of_the_database_lose_nothing(postgresql):
    faults.run(postgresql, evaluations=24, batch=4, kills=2, frozen=["cfd"], outage=2)


def test_a_store_that_cannot_grow_says_so_and_loses_nothing():
    @contextmanager
    def full():
        """Processes that start meanwhile are not limited."""
        size = max(path.stat().st_size for path in cluster.folder.glob("*.sqlite*"))
        limited = [psutil.Process(process.pid) for process in cluster.processes]
        for process in limited:
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))
        yield
        for process in filter(psutil.Process.is_running, limited):
            process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)

    with Cluster("sqlite", ["search"], heartbeat_timeout=4) as cluster:
        errors = full_disk.run(cluster, full)
    assert any("disk is full" in error and "make room" in error for error in errors)


@pytest.mark.parametrize("database", DATABASES)
def test_fifty_clients_share_a_study_and_it_starves_no_simulation(database, request):
    if database == "postgresql":
        request.getfixturevalue(database)
    with Cluster(database, ["search", "cfd"], together=True) as cluster:
        cluster.serve("search")
        client = cluster.client("search", retries=0)
        impatient = client.create_study(**BOWL)
        for _ in range(3):
            with pytest.raises(Unavailable):
                impatient.ask(5, wait=0)
        assert find(cluster.store, studies, impatient.id).wanted == 5
        impatient.cancel()

        cluster.worker("search")
        crowd.clients(client.url, budget=200, lease=0.5)
        if database == "postgresql":
            return  # the order of its queue has a test of its own

        client.create_study(problem="wind-thesis", strategy="map-elites")
        until(lambda: cluster.count(simulations) >= 16, "the study's simulations")
        single = client.start_simulation({"mask": [[1]]}, preset="thesis")
        crowd.start_sleepers(cluster, 1, seconds=1000)
        until(lambda: cluster.count(simulations, simulations.c.state == "running"), "a simulation's start")
        assert client.simulation(single.id).state == "running"


def test_each_stated_limit_is_refused_under_a_memory_cap():
    with Cluster("sqlite", SERVICES, together=True) as cluster:
        server = limits.Capped(cluster)
        for name, path, content, word in limits.trials(cluster, server, flood=False):
            response = server.post(path, content())[0]
            assert 400 <= response.status_code < 500, name
            assert word in response.json()["detail"], name


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(tmp_path):
    """In a process of its own, since Hypothesis draws on the constants of whatever modules are loaded."""
    command = [sys.executable, ROOT / "benchmarks/fuzz.py", "--short", "--database=sqlite", "--examples=4"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=1200)
    assert result.returncode == 0, result.stdout + result.stderr
