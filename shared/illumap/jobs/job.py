"""One attempt at a piece of work, as its handler sees it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from illumap.store.database import OUTAGES, Row, patiently

ACTIVE = ("queued", "running")


class Superseded(Exception):
    """The work was cancelled, deleted, finished or taken over. The job should just stop."""


@dataclass(frozen=True)
class Job:
    store: sa.Engine
    table: sa.Table
    id: str
    attempt: int

    def update(self, connection: sa.Connection, *conditions: sa.ColumnElement[bool], **columns: Any) -> Row:
        """Writes to the row, and locks it for the transaction, if it is still this job's to write."""
        c = self.table.c
        mine = self.table.update().where(c.id == self.id, c.attempt == self.attempt, c.state.in_(ACTIVE), *conditions)
        if (row := connection.execute(mine.values(**columns).returning(self.table)).first()) is None:
            raise Superseded
        return row

    def set(self, *also: sa.Executable, **columns: Any) -> Row:
        """`update`, and any statements in the same transaction. It waits out an outage, so as not to lose a result."""
        return patiently(lambda: self._commit(*also, **columns))

    def report(self, **columns: Any) -> None:
        """For progress, which an outage may drop. It too raises once the work is cancelled."""
        with suppress(*OUTAGES):
            self._commit(**columns)

    def _commit(self, *also: sa.Executable, **columns: Any) -> Row:
        with self.store.begin() as connection:
            row = self.update(connection, **columns)
            for statement in also:
                connection.execute(statement)
        return row


@dataclass(frozen=True)
class Handler:
    queue: str
    table: sa.Table
    run: Callable[[Job], None]
    concurrency: int = 1
    """Jobs at a time in one worker. DBOS keeps one number for a queue, so all its handlers must agree."""
    ranking: Sequence[str] = ()
    """Queues for the same work, this one among them, best first. The best that has a worker takes the others' jobs."""
