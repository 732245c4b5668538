import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from illumap.context import Context
from illumap.contracts.base import Paging
from illumap.errors import Refusal, Unavailable
from illumap.jobs import queues, worker
from illumap.jobs.heartbeat import Heartbeat
from illumap.jobs.job import Handler, Job, Superseded
from illumap.settings import Settings
from illumap.store import tables
from illumap.store.database import OUTAGES, REVISION, connect, end_frozen_sessions, now, versions
from illumap.store.records import find, page
from support import BOWL, Server, bowl, eventually

models = tables.models


@pytest.fixture
def context(database_url):
    context = Context(Settings(database_url=database_url))
    yield context
    context.store.dispose()


def submit(context, id="a", **options):
    with context.store.begin() as connection:
        context.queues.submit(connection, "test", models, id, request={}, **options)
    return Job(context.store, models, id, find(context.store, models, id).attempt)


def test_the_migrations_make_exactly_the_tables(context):
    ours = {"include_name": lambda name, kind, _: kind != "table" or name in tables.metadata.tables}
    with context.store.connect() as connection:
        migrated = MigrationContext.configure(connection, opts=ours)
        assert migrated.get_current_revision() == REVISION
        assert compare_metadata(migrated, tables.metadata) == []
        assert now(connection) == pytest.approx(time.time(), abs=60)


def test_pages_give_every_row_once_and_the_oldest_first(context):
    rows = [{"id": f"{7 * i % 10}", "created": i // 3, "settings": {}, "shape": b""} for i in range(10)]
    with context.store.begin() as connection:
        connection.execute(tables.simulations.insert(), rows)
    pages = [page(context.store, tables.simulations, Paging(after=after, limit=5)) for after in (0, 5, 10)]
    assert [("".join(row.id for row in rows), more) for rows, more in pages] == [
        ("04715", True),
        ("82693", False),
        ("", False),
    ]


def test_the_version_moves_at_each_commit_and_on_sqlite_only_then(context):
    version = versions(context.store)
    first = version()
    with context.store.begin() as connection:
        context.queues.submit(connection, "test", models, "a", request={})
        during = version()
    assert version() != during
    assert (first == during) == (context.store.dialect.name == "sqlite")


def test_a_newer_store_is_left_alone(context):
    with context.store.begin() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Refusal, match="upgrade illumap"):
        connect(context.settings)


def test_a_store_is_not_migrated_against_the_settings(database_url):
    with pytest.raises(Refusal, match=r"no tables .* run `illumap migrate`"):
        connect(Settings(database_url=database_url, auto_migrate=False))
    store = connect(Settings(database_url=database_url))
    with pytest.raises(Refusal, match="no queues yet"):
        queues.Queues(store, migrate=False)
    store.dispose()


@pytest.mark.parametrize("url", ["postgresql://me:open@sesame@host/name", "postgresql://me:sesame", "me:sesame@host"])
def test_a_misspelt_address_does_not_give_away_its_password(url):
    with pytest.raises(Refusal, match="give postgresql://") as raised:
        connect(Settings(database_url=url))
    assert "sesame" not in "".join(traceback.format_exception(raised.value))


def test_a_wrong_statement_is_no_outage_that_a_job_would_wait_out(context):
    with pytest.raises(sa.exc.ProgrammingError), context.store.connect() as connection:
        connection.exec_driver_sql("SELECT nothing FROM nowhere")


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_frozen_process_loses_its_locks_and_meets_an_outage_when_it_wakes(context):
    job, other = submit(context), connect(Settings(database_url=context.settings.database_url, heartbeat_timeout=1))
    with other.connect() as frozen:
        job.update(frozen, reason="frozen")
        assert job.set(state="running").reason is None
        with pytest.raises(OUTAGES):
            job.update(frozen, state="done")
    assert find(other, models, "a").state == "running"
    other.dispose()


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_so_does_one_that_froze_halfway_through_a_statement(context):
    job = submit(context)
    with context.store.connect() as frozen, ThreadPoolExecutor(1) as pool:
        job.update(frozen, reason="frozen")
        libpq = frozen.connection.driver_connection.pgconn
        libpq.enter_pipeline_mode()
        libpq.send_query_params(b"SELECT 1", None)
        libpq.send_flush_request()
        libpq.flush()
        write = pool.submit(job.set, state="running")
        try:
            eventually(lambda: end_frozen_sessions(context.store, 0.2) or write.done(), seconds=25)
        finally:
            frozen.invalidate()
    assert write.result().reason is None


def test_only_the_latest_attempt_writes_and_only_once(context):
    first = submit(context)
    assert submit(context) == first
    first.set(state="cancelled")
    second = submit(context)
    with pytest.raises(Superseded):
        first.set(state="done")
    second.set(state="done")
    with pytest.raises(Superseded):
        second.set(state="failed")
    assert submit(context) == second


def test_a_full_queue_refuses_new_work_only(context, monkeypatch):
    monkeypatch.setattr(queues, "MAX_QUEUED", 2)
    monkeypatch.setattr(queues, "MAX_QUEUED_BEHIND", 1)
    first = submit(context, background=True)
    with pytest.raises(Refusal, match="queued already"):
        submit(context, "b", background=True)
    submit(context, "b")
    with pytest.raises(Refusal, match="queued already"):
        submit(context, "c")
    assert submit(context) == first


@pytest.mark.parametrize(
    ("error", "starts", "state", "reason"),
    [
        (Unavailable("down"), 1, "queued", None),
        (ZeroDivisionError("bug"), 1, "failed", "ZeroDivisionError: bug"),
        (Unavailable("never raised"), worker.MAX_STARTS + 1, "failed", "6 workers were lost while running it"),
    ],
)
def test_an_outage_is_retried_but_a_bug_or_a_crashing_job_is_not(context, error, starts, state, reason):
    def run(job):
        raise error

    try:
        worker.run_job(Handler("test", models, run), submit(context), starts=starts)
    except Unavailable:
        assert state == "queued"
    row = find(context.store, models, "a")
    assert (row.state, row.reason) == (state, reason)


def test_a_silent_worker_is_buried_only_after_a_whole_steady_timeout(context, monkeypatch):
    clock = [1000.0]
    monkeypatch.setattr("illumap.jobs.heartbeat.now", lambda _: clock[0])
    watcher, silent, leaving = (Heartbeat(context.store, [], timeout=10) for _ in range(3))

    def beats(*gaps):
        for gap in gaps:
            clock[0] += gap
            watcher.beat()
            dead = watcher.dead({watcher.id, silent.id, leaving.id})
        return set(dead)

    silent.beat()
    leaving.sign_off()
    assert beats(0) == {leaving.id}
    assert beats(2, 3600, 2, 2, 2, 2) == {leaving.id}  # the machine slept for an hour
    assert beats(2, 2) == beats(2) == {leaving.id, silent.id}  # for as long as they hold a job
    silent.beat()
    assert beats(2) == {leaving.id}


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)  # the other tests' server has SQLite
def test_studies_run_on_postgresql_with_many_clients_at_once(database_url, tmp_path):
    with Server(tmp_path, "--workers", "1", database_url=database_url) as server:
        client = server.client
        wind = client.create_study(problem="wind", budget=20, simulation={"steps": 100}, strategy={"overlap": 0})
        outside = client.create_study(**BOWL, strategy="map-elites", budget=120)
        seen = []

        def evaluate(parameters):
            seen.append(parameters)
            return bowl(parameters)

        with ThreadPoolExecutor(12) as pool:
            list(pool.map(lambda _: outside.evaluate(evaluate), range(12)))
        assert len(seen) == 120  # so no trial was under two leases
        assert sorted(sample.id for sample in outside.samples()) == list(range(120))
        assert wind.wait().evaluations == 20
        assert wind.prediction_map(bins=4).result.predictions
        copy = client.import_study(wind.download("export", tmp_path / "wind.gz"))
        wind.delete()
        assert copy.status().evaluations == 20
