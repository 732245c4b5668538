import sqlite3
import threading
from contextlib import closing

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from illumap.cli import backups
from illumap.cli.apps import app_of
from illumap.cli.main import app
from illumap.context import Context
from illumap.errors import Refusal
from illumap.jobs.backlog import unfinished
from illumap.settings import Settings
from illumap.store import tables
from support import CIRCLE, Server, eventually, problem


def illumap(*arguments, **settings):
    variables = {f"ILLUMAP_{name.upper()}": str(value) for name, value in settings.items()}
    return CliRunner().invoke(app, [*map(str, arguments)], env=variables, catch_exceptions=False).output


def contents(context):
    with context.store.connect() as connection:
        rows = {t.name: connection.execute(t.select().order_by(*t.primary_key)).all() for t in backups.KEPT}
        return rows, sorted(unfinished(connection))


@pytest.fixture
def context(database_url):
    context = Context(Settings(database_url=database_url))
    yield context
    context.store.dispose()


def submit(context, id, **options):
    with context.store.begin() as connection:
        context.queues.submit(connection, "models", tables.models, id, request={"é": [0.1, None]}, **options)
        connection.execute(tables.model_rows.insert().values(id=id, data=bytes(range(256))))


def test_restored_work_carries_on_and_pruned_fields_are_simulated_again(context, database_url, tmp_path):
    laptop = app_of(Context(Settings(data=tmp_path / "laptop")), ["cfd"]).test_client()  # with no worker
    id = laptop.post("/v1/simulations", json={"shape": {"genome": CIRCLE}, "steps": 100}).json["id"]
    file = tmp_path / "a b?%20.backup"
    illumap("backup", file, "--data", tmp_path / "laptop")
    illumap("restore", file, database_url=database_url)
    assert [path.name for path in tmp_path.glob("a b*")] == [file.name]

    with Server(tmp_path, "cfd", "--workers", "1", database_url=database_url) as server:
        done = eventually(lambda: (seen := server.client.simulation(id, wait=60)).state == "done" and seen)
        series, again = server.get(done.series).json(), f"/v1/simulations/{id}/repeat"
        assert "of 0 simulations" in illumap("prune", "--older-than", 1, database_url=database_url)
        assert "of 1 simulations" in illumap("prune", "--older-than", 0, "--dry-run", database_url=database_url)
        assert server.post(again).json()["state"] == "done"

        illumap("prune", "--older-than", 0, database_url=database_url)
        assert server.client.simulation(id) == done
        assert again in problem(server.get(done.picture), 410)
        assert server.post(again).status_code == 202
        assert server.client.simulation(id, wait=60).result.speedup == done.result.speedup
        assert server.get(done.series).json() == series

        illumap("backup", tmp_path / "later", database_url=database_url)
    illumap("restore", tmp_path / "later", "--data", tmp_path / "back")
    assert contents(Context(Settings(data=tmp_path / "back")))[0] == contents(context)[0]


def test_a_backup_holds_one_moment_with_its_jobs(context, tmp_path, monkeypatch):
    submit(context, "a")
    submit(context, "b", background=True)
    before = contents(context)
    assert len(before[1]) == 2

    def write_meanwhile(table):
        (thread := threading.Thread(target=submit, args=[context, table.name])).start()
        thread.join()
        return 1

    with monkeypatch.context() as patch:
        patch.setattr(backups, "KEPT", [tables.footprints, *(t for t in backups.KEPT if t is not tables.footprints)])
        patch.setattr(backups, "_at_once", lambda table: 1 if table is tables.footprints else write_meanwhile(table))
        assert backups.save(context, tmp_path / "backup") == 4
    illumap("restore", tmp_path / "backup", "--data", tmp_path / "new")
    assert contents(Context(Settings(data=tmp_path / "new"))) == before != contents(context)


def test_nothing_is_overwritten_and_a_failed_restore_leaves_nothing(context, database_url, tmp_path):
    source, file = Context(Settings(data=tmp_path / "source")), tmp_path / "backup"
    submit(source, "a")
    backups.save(source, file)
    with pytest.raises(Refusal, match="exists already"):
        backups.save(source, file)

    empty, whole = contents(context), file.read_bytes()
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("INSERT INTO model_rows VALUES ('orphan', x'00')")
    with pytest.raises(sa.exc.IntegrityError):
        illumap("restore", file, database_url=database_url)
    for damaged in (b"", b"a,b\n1,2\n" * 100, whole[: len(whole) // 2]):
        file.write_bytes(damaged)
        with pytest.raises(Refusal, match="can't be read as a backup"):
            illumap("restore", file, database_url=database_url)
    assert contents(context) == empty

    file.write_bytes(whole)
    illumap("restore", file, database_url=database_url)
    with pytest.raises(Refusal, match="has models already"):
        illumap("restore", file, database_url=database_url)
    assert contents(context) == contents(source)


@pytest.mark.parametrize("command", [["backup", "file"], ["prune", "--older-than", "1"]])
def test_a_mistyped_folder_makes_no_store(tmp_path, command):
    with pytest.raises(Refusal, match="there is no store"):
        illumap(*command, "--data", tmp_path / "nothing")
    assert not list(tmp_path.iterdir())
