"""Putting jobs on queues.

A job is a row's id and attempt. It runs at least once; the attempt's number keeps its writes to one.
"""

import logging
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from illumap.contracts.base import MAX_QUEUED, MAX_QUEUED_BEHIND
from illumap.contracts.tracing import request_id
from illumap.errors import Refusal
from illumap.jobs.status import jobs_table
from illumap.store.database import insert, now

APPLICATION = "illumap"
VERSION = "1"  # set by hand: DBOS's default, a hash of the code, strands running jobs at every change
WORKFLOW = "job"
AHEAD, BEHIND = 1, 2  # priorities


class Queues:
    def __init__(self, store: sa.Engine, *, migrate: bool = True) -> None:
        logging.getLogger("dbos").setLevel(logging.WARNING)
        jobs = jobs_table(store.dialect.name)
        if migrate:
            DBOS.migrate(store.url.render_as_string(hide_password=False))
        elif not sa.inspect(store).has_table(jobs.name, jobs.schema):
            raise Refusal("the store has no queues yet; run `illumap migrate`")
        self._client = DBOSClient(
            system_database_engine=store,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
        )

    def register(self, queue: str, *, concurrency: int, poll_seconds: float) -> None:
        self._client.register_queue(queue, worker_concurrency=concurrency, polling_interval_sec=poll_seconds)

    def resume(self, workflows: list[str]) -> None:
        self._client.resume_workflows(workflows)

    def enqueue(
        self, connection: sa.Connection, queue: str, id: str, attempt: int, *, background: bool = False
    ) -> None:
        """In the caller's transaction, so that there is never a row without its job.

        A `background` job waits until its queue has no others.
        """
        self._client.enqueue_in_transaction(
            connection,
            {
                "workflow_name": WORKFLOW,
                "queue_name": queue,
                # The time tells a row from a deleted one that had the same id.
                "workflow_id": f"{queue}/{id}/{attempt}/{now(connection)}",
                "app_version": VERSION,
                "priority": BEHIND if background else AHEAD,
            },
            queue,
            id,
            attempt,
            request_id.get(),
        )

    def submit(
        self,
        connection: sa.Connection,
        queue: str,
        table: sa.Table,
        id: str,
        *,
        background: bool = False,
        **columns: Any,
    ) -> None:
        """Creates the row and its job. A row that exists runs again only if it was cancelled or lost."""
        created = insert(connection, table).values(id=id, created=now(connection), **columns)
        attempt = connection.scalar(created.on_conflict_do_nothing().returning(table.c.attempt))
        if attempt is None:
            attempt = connection.scalar(
                table.update()
                .where(table.c.id == id, table.c.state.in_(["failed", "cancelled"]), ~table.c.final)
                .values(state="queued", reason=None, attempt=table.c.attempt + 1)
                .returning(table.c.attempt)
            )
        if attempt is None:
            return
        most = MAX_QUEUED_BEHIND if background else MAX_QUEUED
        if connection.execute(sa.select(sa.func.count()).where(table.c.state == "queued")).scalar_one() > most:
            raise Refusal(f"{most:,} {table.name} are queued already; wait for some to end", status=429)
        self.enqueue(connection, queue, id, attempt, background=background)
