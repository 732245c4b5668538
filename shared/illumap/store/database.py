"""Opening the store, and the few statements that differ between SQLite and PostgreSQL."""

import logging
import math
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import sqlalchemy as sa
from filelock import FileLock
from pydantic_core import from_json, to_json
from sqlalchemy.dialects import postgresql, sqlite

from illumap.errors import Refusal
from illumap.settings import Settings

REVISION = "0003"
OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
RETRY_SECONDS = 1.0
IDLE_CONNECTIONS, MAX_CONNECTIONS = 2, 12  # of one process to PostgreSQL, which takes 100 in all by default
FROZEN_TIMEOUTS = 3  # heartbeat timeouts of silence within a transaction, after which PostgreSQL takes back its locks
# Without these, a call to a server that has vanished waits for hours.
LIBPQ = {"connect_timeout": 10, "keepalives_idle": 15, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
# PostgreSQL's codes for a standby that was the primary a moment ago, and for a transaction that it has ended.
PASSING_STATES = ("25006", "25P03")
NO_SPACE = ("53100", "SQLITE_FULL")
NO_WRITE = ("SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_SHMOPEN", "SQLITE_IOERR_TRUNCATE")

Row: TypeAlias = sa.Row[*tuple[Any, ...]]
T = TypeVar("T")

log = logging.getLogger(__name__)


def connect(settings: Settings) -> sa.Engine:
    """The store, with its tables created or upgraded unless the settings forbid it."""
    url = _url(settings)
    create = partial(sa.create_engine, json_serializer=lambda v: to_json(v).decode(), json_deserializer=from_json)
    if url.get_backend_name() == "sqlite":
        store = create(url, pool_size=8, max_overflow=-1, connect_args={"timeout": 30})
        sa.event.listen(store, "connect", _configure_sqlite)
        # SQLite doesn't wait for other processes while it switches a new file to WAL.
        with FileLock(f"{url.database}.lock"), store.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    else:
        store = create(
            url,
            pool_size=IDLE_CONNECTIONS,
            max_overflow=MAX_CONNECTIONS - IDLE_CONNECTIONS,
            connect_args={name: value for name, value in LIBPQ.items() if name not in url.query}
            | {"application_name": "illumap"},
        )
        sa.event.listen(store, "connect", partial(_configure_postgresql, FROZEN_TIMEOUTS * settings.heartbeat_timeout))
        sa.event.listen(store, "checkout", partial(_ping_if_idle, store.dialect))
    sa.event.listen(store, "handle_error", _sort_error)
    _upgrade(store, allowed=settings.auto_migrate)
    return store


def read(store: sa.Engine, query: sa.Executable, **parameters: Any) -> Sequence[Row]:
    """One query by itself, which then needs no round trips to begin and end a transaction."""
    with store.connect() as connection:
        if store.dialect.name != "sqlite":
            connection.execution_options(isolation_level="AUTOCOMMIT")
        return connection.execute(query, parameters).all()


def versions(store: sa.Engine) -> Callable[[], object]:
    """A call that gives the same value only while nothing has been written. It costs a tenth of a query.

    PostgreSQL can't tell, so there the value is always new.
    """
    if store.dialect.name != "sqlite":
        return object
    connection = store.raw_connection()  # of its own: a connection doesn't count its own writes

    def version() -> object:
        with suppress(sqlite3.Error):  # the query that follows reports it
            return connection.cursor().execute("PRAGMA data_version").fetchall()
        return object()

    return version


def patiently(action: Callable[[], T]) -> T:
    """Repeats it for as long as the store is out."""
    while True:
        try:
            return action()
        except OUTAGES as error:
            log.warning("A job waits: %s", trouble(error))
            time.sleep(RETRY_SECONDS)


def trouble(outage: Exception) -> str:
    """What is wrong with the store, without the statement and its values."""
    cause = getattr(outage, "orig", "no connection is free")
    if _code(cause) in NO_SPACE + NO_WRITE:
        fault = "is full" if _code(cause) in NO_SPACE else f"is full or failing ({cause})"
        return f"the store's disk {fault}; make room on it, and the work goes on by itself"
    return f"the store can't be used now: {' '.join(str(cause).split())}"


def end_frozen_sessions(store: sa.Engine, heartbeat_timeout: float) -> None:
    """Takes back the locks of a process that stopped halfway through sending a statement, which is never idle."""
    if store.dialect.name != "sqlite":
        query = sa.text(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'illumap' "
            "AND datname = current_database() AND usename = current_user AND state = 'active' "
            "AND wait_event = 'ClientRead' AND extract(epoch FROM clock_timestamp() - state_change) > :seconds"
        )
        read(store, query, seconds=FROZEN_TIMEOUTS * heartbeat_timeout)


def insert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that takes `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def column(rows: Sequence[Row], name: str) -> list[Any]:
    """Many times as fast as taking it from each row by its name."""
    return list(map(itemgetter(rows[0]._fields.index(name)), rows)) if rows else []


def now(connection: sa.Connection) -> float:
    """Unix time on the database's clock, the only one that all processes share."""
    if connection.dialect.name == "sqlite":
        return connection.exec_driver_sql("SELECT (julianday('now') - 2440587.5) * 86400").scalar_one()
    return float(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())


def _url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        settings.data.mkdir(parents=True, exist_ok=True)
        return sa.URL.create("sqlite", database=str(settings.data.resolve() / "illumap.sqlite"))
    # The errors of a misread address would quote a piece of its password as the host or the port.
    with suppress(ValueError, sa.exc.ArgumentError):
        url = sa.make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() == "sqlite":
            return url
        if url.get_backend_name() in ("postgresql", "postgres") and "@" not in f"{url.host}{url.database}{url.query}":
            return url.set(drivername="postgresql+psycopg")
    raise Refusal("give postgresql://USER:PASSWORD@HOST/NAME, with %40 for any other @", field="ILLUMAP_DATABASE_URL")


def _code(error: object) -> str | None:
    return getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", None)


def _sort_error(context: sa.engine.ExceptionContext) -> Exception | None:
    """Makes `OUTAGES` hold just the errors that waiting can cure. The drivers draw that line elsewhere."""
    cause, code = context.original_exception, _code(context.original_exception) or ""
    if code in PASSING_STATES:
        context.is_disconnect = True
        return sa.exc.OperationalError(context.statement, None, cause, connection_invalidated=True)
    if code == "SQLITE_ERROR" or code.startswith("54"):  # a wrong statement, or one beyond the server's limits
        return sa.exc.ProgrammingError(context.statement, None, cause)
    return None


def _ping_if_idle(dialect: sa.Dialect, connection: Any, record: Any, _: object) -> None:
    """SQLAlchemy's own `pool_pre_ping` would add a round trip to every call."""
    before, record.info["used"] = record.info.get("used", math.inf), time.monotonic()
    if time.monotonic() - before > RETRY_SECONDS:
        try:
            dialect.do_ping(connection)
        except dialect.loaded_dbapi.Error as error:
            raise sa.exc.InvalidatePoolError from error


def _configure_postgresql(frozen_seconds: float, connection: Any, _: object) -> None:
    connection.execute(f"SET idle_in_transaction_session_timeout = {round(1000 * frozen_seconds)}")
    connection.commit()


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # A transaction then takes the write lock at its first write, and waits for it rather than failing.
    connection.isolation_level = "IMMEDIATE"
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA synchronous=FULL")


def _upgrade(store: sa.Engine, *, allowed: bool) -> None:
    with store.begin() as connection:
        if _revision(connection) == REVISION:
            return
        # Processes that start together take turns, and a kill leaves no half-made schema.
        is_sqlite = connection.dialect.name == "sqlite"
        connection.exec_driver_sql("BEGIN IMMEDIATE" if is_sqlite else "SELECT pg_advisory_xact_lock(8750)")
        if (found := _revision(connection) or "") > REVISION:
            raise Refusal(f"the store has format {found} and this illumap knows up to {REVISION}; upgrade illumap")
        if not allowed and found != REVISION:
            has = f"format {found}" if found else "no tables"
            raise Refusal(f"the store has {has} and this illumap needs format {REVISION}; run `illumap migrate`")

        from alembic import command, config  # slow to import, and seldom needed

        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
        command.upgrade(alembic, "head")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
