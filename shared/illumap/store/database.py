"""Opening the store, and the few statements that differ between SQLite and PostgreSQL."""

import sqlite3
from pathlib import Path
from typing import Any, TypeAlias

import sqlalchemy as sa
from filelock import FileLock
from pydantic_core import from_json, to_json
from sqlalchemy.dialects import postgresql, sqlite

from illumap.errors import Refusal
from illumap.settings import Settings

REVISION = "0002"
OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)

Row: TypeAlias = sa.Row[*tuple[Any, ...]]


def connect(settings: Settings) -> sa.Engine:
    """The store, with its tables created or upgraded."""
    options = {"json_serializer": lambda value: to_json(value).decode(), "json_deserializer": from_json}
    if settings.database_url is not None:
        url = sa.make_url(settings.database_url.get_secret_value())
    else:
        settings.data.mkdir(parents=True, exist_ok=True)
        url = sa.URL.create("sqlite", database=str(settings.data.resolve() / "illumap.sqlite"))
    if url.get_backend_name() == "sqlite":
        store = sa.create_engine(url, pool_size=8, max_overflow=-1, connect_args={"timeout": 30}, **options)
        sa.event.listen(store, "connect", _configure_sqlite)
        # SQLite doesn't wait for other processes while it switches a new file to WAL.
        with FileLock(f"{url.database}.lock"), store.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    else:
        store = sa.create_engine(url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, **options)
    _upgrade(store)
    return store


def insert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that takes `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def now(connection: sa.Connection) -> float:
    """Unix time on the database's clock, the only one that all processes share."""
    if connection.dialect.name == "sqlite":
        return connection.exec_driver_sql("SELECT (julianday('now') - 2440587.5) * 86400").scalar_one()
    return float(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # A transaction then takes the write lock at its first write, and waits for it rather than failing.
    connection.isolation_level = "IMMEDIATE"
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA synchronous=FULL")


def _upgrade(store: sa.Engine) -> None:
    with store.begin() as connection:
        if _revision(connection) == REVISION:
            return
        # Processes that start together take turns, and a kill leaves no half-made schema.
        is_sqlite = connection.dialect.name == "sqlite"
        connection.exec_driver_sql("BEGIN IMMEDIATE" if is_sqlite else "SELECT pg_advisory_xact_lock(8750)")
        if (found := _revision(connection) or "") > REVISION:
            raise Refusal(f"the store has format {found} and this illumap knows up to {REVISION}; upgrade illumap")

        from alembic import command, config  # slow to import, and seldom needed

        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
        command.upgrade(alembic, "head")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
