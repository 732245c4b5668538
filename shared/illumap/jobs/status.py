"""Reading DBOS's table of jobs, for the questions that its own calls answer slowly or not at all.

Idle workers ask these for ever, so each query is built once.
"""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from illumap.store.database import Row, column, read

COLUMNS = ("workflow_uuid", "queue_name", "status", "executor_id", "recovery_attempts", "priority", "completed_at")
# Spelt out, since SQLite uses a partial index only for a query that repeats its condition.
IN_FLIGHT = sa.text("status IN ('ENQUEUED', 'PENDING')")
CLAIMED = sa.text("status = 'PENDING'")


@cache
def jobs_table(dialect: str) -> sa.TableClause:
    return sa.table("workflow_status", *map(sa.column, COLUMNS), schema=None if dialect == "sqlite" else "dbos")


class _Queries(NamedTuple):
    claimed: sa.Executable
    finished: sa.Executable
    broken: sa.Executable
    one: sa.Executable


def with_waiting_jobs(store: sa.Engine, queues: Sequence[str]) -> list[str]:
    [found] = read(store, _any_waiting(store.dialect.name, tuple(queues)))
    return [queue for queue, has_some in zip(queues, found, strict=True) if has_some]


def claimed(store: sa.Engine) -> dict[str, str]:
    """Each job that is claimed and not finished, with the id of its worker, dead or alive."""
    return dict(map(tuple, read(store, _queries(store.dialect.name).claimed)))


def finished(store: sa.Engine, *, before: float, limit: int) -> list[str]:
    rows = read(store, _queries(store.dialect.name).finished, before=int(1000 * before), limit=limit)
    return column(rows, "workflow_uuid")


def broken(store: sa.Engine, queues: Collection[str]) -> list[str]:
    """Jobs that DBOS has given up, as when another version of illumap queued them."""
    return [job for job, queue in read(store, _queries(store.dialect.name).broken) if queue in queues]


def status_of(store: sa.Engine, id: str) -> Row | None:
    return next(iter(read(store, _queries(store.dialect.name).one, id=id)), None)


@cache
def _any_waiting(dialect: str, queues: tuple[str, ...]) -> sa.Executable:
    c = jobs_table(dialect).c
    return sa.select(*(sa.exists().where(c.queue_name == name, c.status == "ENQUEUED", IN_FLIGHT) for name in queues))


@cache
def _queries(dialect: str) -> _Queries:
    c = (jobs := jobs_table(dialect)).c
    is_old = c.completed_at < sa.bindparam("before", type_=sa.BigInteger)
    return _Queries(
        claimed=sa.select(c.workflow_uuid, c.executor_id).where(CLAIMED),
        finished=sa.select(c.workflow_uuid).where(is_old, c.status == "SUCCESS").limit(sa.bindparam("limit")),
        broken=sa.select(c.workflow_uuid, c.queue_name).where(c.status == "ERROR"),
        one=jobs.select().where(c.workflow_uuid == sa.bindparam("id")),
    )
