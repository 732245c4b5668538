"""Reading DBOS's table of jobs, for the questions that its own calls answer slowly or not at all."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from illumap.store.database import Row, read

COLUMNS = ("workflow_uuid", "queue_name", "status", "executor_id", "recovery_attempts", "priority", "completed_at")
# Spelt out, since SQLite uses a partial index only for a query that repeats its condition.
IN_FLIGHT = sa.text("status IN ('ENQUEUED', 'PENDING')")
CLAIMED = sa.text("status = 'PENDING'")


@cache
def jobs_table(dialect: str) -> sa.TableClause:
    return sa.table("workflow_status", *map(sa.column, COLUMNS), schema=None if dialect == "sqlite" else "dbos")


def with_waiting_jobs(store: sa.Engine, queues: Sequence[str]) -> list[str]:
    [found] = read(store, _any_waiting(store.dialect.name, tuple(queues)))
    return [queue for queue, has_some in zip(queues, found, strict=True) if has_some]


def holders(store: sa.Engine) -> set[str]:
    """The ids of the workers, dead or alive, that have claimed a job and not finished it."""
    c = jobs_table(store.dialect.name).c
    return set(_scalars(store, sa.select(c.executor_id).where(CLAIMED).distinct()))


def held_by(store: sa.Engine, worker: str) -> list[str]:
    c = jobs_table(store.dialect.name).c
    return _scalars(store, sa.select(c.workflow_uuid).where(CLAIMED, c.executor_id == worker))


def finished(store: sa.Engine, *, before: float, limit: int) -> list[str]:
    c = jobs_table(store.dialect.name).c
    old = sa.select(c.workflow_uuid).where(c.completed_at < int(1000 * before), c.status == "SUCCESS")
    return _scalars(store, old.limit(limit))


def broken(store: sa.Engine, queues: Sequence[str]) -> list[str]:
    """Jobs that DBOS has given up, as when another version of illumap queued them."""
    c = jobs_table(store.dialect.name).c
    return _scalars(store, sa.select(c.workflow_uuid).where(c.status == "ERROR", c.queue_name.in_(queues)))


def status_of(store: sa.Engine, id: str) -> Row | None:
    jobs = jobs_table(store.dialect.name)
    return next(iter(read(store, jobs.select().where(jobs.c.workflow_uuid == id))), None)


@cache
def _any_waiting(dialect: str, queues: tuple[str, ...]) -> sa.Executable:
    c = jobs_table(dialect).c
    return sa.select(*(sa.exists().where(c.queue_name == name, c.status == "ENQUEUED", IN_FLIGHT) for name in queues))


def _scalars(store: sa.Engine, query: sa.Select[Any]) -> list[str]:
    return [value for (value,) in read(store, query)]
