"""A real worker, in this process, with stand-in jobs."""

import threading
import time
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from dbos import DBOS

from illumap.context import Context
from illumap.contracts.tracing import request_id
from illumap.errors import Unavailable
from illumap.jobs import status, worker
from illumap.jobs.job import Handler
from illumap.settings import Settings
from illumap.store.records import find
from illumap.store.tables import models, workers
from support import eventually


@pytest.fixture
def context(database_url, monkeypatch):
    monkeypatch.setattr(worker, "RETRY_SECONDS", 0.05)
    context = Context(Settings(database_url=database_url))
    context.jobs = status.jobs_table(context.store.dialect.name)
    yield context
    context.store.dispose()


@contextmanager
def working(context, run):
    stop = threading.Event()
    options = {"timeout": 3, "stop": stop}
    thread = threading.Thread(target=worker.work, args=[context.store, [Handler("test", models, run)]], kwargs=options)
    thread.start()
    try:
        yield lambda: (stop.set(), thread.join())
    finally:
        stop.set()
        thread.join()
        DBOS.delete_workflows([job.workflow_uuid for job in jobs(context)])  # or a thread may wait for a successor
        DBOS.destroy(destroy_registry=True)
        # While the database is still there; without it they would keep this process from ending.
        eventually(lambda: not any(each.name.startswith("dbos-executor") for each in threading.enumerate()))


def enqueue(context, connection, id, **options):
    token = request_id.set(f"for-{id}")
    context.queues.submit(connection, "test", models, id, request={}, **options)
    request_id.reset(token)


def submit(context, id, **options):
    time.sleep(0.002)  # DBOS orders by the millisecond
    with context.store.begin() as connection:
        enqueue(context, connection, id, **options)


def jobs(context):
    with context.store.connect() as connection:
        return connection.execute(context.jobs.select()).all()


def test_jobs_run_in_a_fair_order_none_is_stranded_and_none_is_kept(context, monkeypatch):
    monkeypatch.setattr(worker, "KEPT_SECONDS", 0)
    submit(context, "stranded")
    with context.store.begin() as connection:  # by a worker that was found dead, woke, claimed it and was killed
        connection.execute(context.jobs.update().values(status="PENDING", executor_id="gone"))
    submit(context, "broken")
    with context.store.begin() as connection:
        connection.execute(context.jobs.update().where(context.jobs.c.status == "ENQUEUED").values(status="ERROR"))
    submit(context, "behind", background=True)
    submit(context, "blocked")
    submit(context, "single")
    ran = []

    def run(job):
        assert request_id.get() == f"for-{job.id}"
        if job.id == "blocked" and "single" not in ran:
            raise Unavailable("its service is down")
        ran.append(job.id)
        job.set(state="done")

    with working(context, run):
        eventually(lambda: not jobs(context))
        with context.store.begin() as connection:  # as if the store had failed just after this worker's claim
            enqueue(context, connection, "dropped")
            own = sa.select(workers.c.id).scalar_subquery()
            connection.execute(context.jobs.update().values(status="PENDING", executor_id=own))
        eventually(lambda: find(context.store, models, "dropped").state == "done")
    assert ran == ["stranded", "single", "blocked", "behind", "dropped"]
    assert find(context.store, models, "broken").state == "failed"


def test_a_result_waits_out_an_outage_and_a_stop_is_not_held_against_a_job(context, monkeypatch):
    monkeypatch.setattr("illumap.store.database.RETRY_SECONDS", 0.01)
    ran, failures, released = [], [], threading.Event()

    @sa.event.listens_for(context.store, "before_cursor_execute")
    def fail(connection, cursor, statement, *_):
        if statement.startswith("UPDATE models") and len(failures) < 3:
            failures.append(statement)
            raise sa.exc.OperationalError(statement, None, OSError("the store is out"))

    def run(job):
        ran.append(job.id)
        if job.id == "long":
            released.wait()
        else:
            job.set(state="done")

    submit(context, "short")
    submit(context, "long")
    with working(context, run) as stop:
        eventually(lambda: "long" in ran)
        stop()
        left = [(job.status, job.recovery_attempts) for job in jobs(context) if "/long/" in job.workflow_uuid]
        released.set()
    assert (ran, len(failures), find(context.store, models, "short").state) == (["short", "long"], 3, "done")
    assert left == [("ENQUEUED", 0)]
