"""The jobs that are queued or running: for metrics, autoscaling and backups."""

from collections import Counter
from typing import NamedTuple

import sqlalchemy as sa

from illumap.jobs.heartbeat import live
from illumap.jobs.status import IN_FLIGHT, jobs_table

STATES = {"ENQUEUED": "queued", "PENDING": "running"}


class Unfinished(NamedTuple):
    queue: str  # that it was first put on
    id: str
    attempt: int
    priority: int


def lengths(connection: sa.Connection) -> Counter[tuple[str, str]]:
    """The number of jobs, by queue and state."""
    c = jobs_table(connection.dialect.name).c
    counts = sa.select(c.queue_name, c.status, sa.func.count()).where(IN_FLIGHT).group_by(c.queue_name, c.status)
    return Counter({(queue, STATES[status]): count for queue, status, count in connection.execute(counts)})


def listeners(connection: sa.Connection, *, timeout: float) -> Counter[str]:
    """The number of live workers, by queue."""
    return Counter(queue for queues in live(connection, timeout=timeout).values() for queue in queues)


def unfinished(connection: sa.Connection) -> list[Unfinished]:
    """Oldest first."""
    c = jobs_table(connection.dialect.name).c
    jobs = connection.execute(sa.select(c.workflow_uuid, c.priority).where(IN_FLIGHT).order_by(sa.column("created_at")))
    named = ((*name.split("/"), priority) for name, priority in jobs)
    return [Unfinished(queue, id, int(attempt), priority) for queue, id, attempt, _, priority in named]
