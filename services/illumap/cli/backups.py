"""Backups. One is a SQLite store in a single file, whichever database it came from or goes to."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa
from pydantic import SecretStr

from illumap.context import Context
from illumap.errors import Refusal
from illumap.jobs.backlog import unfinished
from illumap.jobs.queues import BEHIND
from illumap.settings import Settings
from illumap.store import tables

KEPT = [table for table in tables.metadata.sorted_tables if table is not tables.workers]


def save(source: Context, file: Path) -> int:
    """The number of rows. The file appears whole or not at all."""
    if file.exists():
        raise Refusal(f"{file} exists already; name a new file")
    if not file.parent.is_dir():
        raise Refusal(f"there is no folder {file.parent}")
    with TemporaryDirectory(dir=file.parent, prefix=".illumap-") as folder:
        with _opened(partial := Path(folder, "backup")) as target:
            rows = _copy(source, target)
        with closing(sqlite3.connect(partial)) as connection:
            connection.execute("PRAGMA journal_mode=DELETE")  # moves the log into the file
        partial.rename(file)
    return rows


def load(file: Path, settings: Settings) -> int:
    """The number of rows. The store gets all of them or none."""
    if not file.is_file():
        raise Refusal(f"there is no file {file}")
    with TemporaryDirectory() as folder:
        copy = Path(folder, "backup")  # an older backup is upgraded, which must not change it
        try:
            with (
                closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as original,
                closing(sqlite3.connect(copy)) as duplicate,
            ):
                original.execute("SELECT version_num FROM alembic_version, studies")
                if (verdict := original.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                    raise sqlite3.DatabaseError(verdict)
                original.backup(duplicate)
        except sqlite3.Error as error:
            raise Refusal(f"{file} can't be read as a backup of illumap: {error}") from None
        with _opened(copy) as source:
            return _copy(source, Context(settings))


@contextmanager
def _opened(file: Path) -> Iterator[Context]:
    url = sa.URL.create("sqlite", database=str(file.resolve())).render_as_string()
    context = Context(Settings(database_url=SecretStr(url), auto_migrate=True))
    try:
        yield context
    finally:
        context.store.dispose()


def _copy(source: Context, target: Context) -> int:
    rows = 0
    with _lasting(source.store) as reading, _lasting(target.store) as writing:
        writing.execute(tables.workers.delete().where(sa.false()))  # SQLite waits for its lock only before any read
        if taken := [table.name for table in KEPT if writing.scalar(sa.select(sa.exists().select_from(table)))]:
            raise Refusal(f"the store has {taken[0]} already; restore into a new database, or a new --data folder")
        for table in KEPT:
            for batch in reading.execute(table.select().execution_options(yield_per=_at_once(table))).partitions():
                writing.execute(table.insert(), [row._asdict() for row in batch])
                rows += len(batch)
        for job in unfinished(reading):
            target.queues.enqueue(writing, job.queue, job.id, job.attempt, background=job.priority == BEHIND)
    return rows


@contextmanager
def _lasting(store: sa.Engine) -> Iterator[sa.Connection]:
    """A transaction that sees one moment of the store, however long it takes."""
    with store.begin() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield connection


def _at_once(table: sa.Table) -> int:
    """A binary column may hold many megabytes, unless it is a trial's design."""
    return 4 if table is not tables.trials and any(isinstance(c.type, sa.LargeBinary) for c in table.c) else 1000
