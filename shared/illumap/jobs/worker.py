"""A worker: takes jobs from its queues, and takes back those of dead workers."""

import contextvars
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer

from illumap.contracts.tracing import request_id
from illumap.errors import Refusal, Unavailable
from illumap.jobs import status
from illumap.jobs.heartbeat import BEATS_A_TIMEOUT, Heartbeat, best_served
from illumap.jobs.job import Handler, Job, Superseded
from illumap.jobs.queues import APPLICATION, BEHIND, VERSION, WORKFLOW, Queues
from illumap.store.database import OUTAGES, RETRY_SECONDS, end_frozen_sessions, patiently, trouble, versions

MAX_STARTS = 6  # of one job, so that it can't crash workers for ever
FIRST_LOOK_SECONDS = 0.004  # DBOS frees a slot just after its job has returned
LOOK_SECONDS = 0.05
KEPT_SECONDS = 60  # of a finished job's record
JOBS_AT_ONCE = 1000  # that are adopted or deleted
NEVER = 1e6

log = logging.getLogger(__name__)


def work(
    store: sa.Engine,
    handlers: Sequence[Handler],
    *,
    timeout: float,
    stop: threading.Event,
    pulse: Callable[[], object] = lambda: None,
) -> None:
    """Runs until `stop` is set, and calls `pulse` at each heartbeat, also while the store is out.

    The process must then exit, since its unfinished jobs go to others.
    """
    worker = _Worker(store, handlers, timeout)
    worker.launch()
    due = 0.0
    while not stop.is_set():
        try:
            if time.monotonic() >= due:
                due = time.monotonic() + worker.heartbeat.interval
                pulse()
                worker.keep_house()
            worker.look_for_jobs(until=due)
        except OUTAGES as error:
            log.warning("The worker waits: %s", trouble(error))
            stop.wait(min(RETRY_SECONDS, worker.heartbeat.interval))
    with suppress(*OUTAGES):  # its silence will do
        worker.hand_back()


class _Worker:
    def __init__(self, store: sa.Engine, handlers: Sequence[Handler], timeout: float) -> None:
        self._store, self._handlers, self._timeout = store, handlers, timeout
        self._queues = Queues(store, migrate=False)
        # A job names the queue that it was first put on.
        self._by_queue = {queue: handler for handler in handlers for queue in (handler.queue, *handler.ranking)}
        self._running: dict[str, list[str]] = {handler.queue: [] for handler in handlers}
        self._idle: Counter[str] = Counter()
        self._changed, self._pause = threading.Event(), FIRST_LOOK_SECONDS
        self._version = versions(store)
        self._seen_empty: object = None
        self.heartbeat = Heartbeat(store, list(self._running), timeout=timeout)

    def launch(self) -> None:
        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        def workflow(queue: str, id: str, attempt: int, request: str | None) -> None:
            handler = self._by_queue[queue]
            job, own_id = Job(self._store, handler.table, id, attempt), DBOS.workflow_id or ""
            self._running[handler.queue].append(own_id)
            self._changed.set()
            try:
                # A job is run again from its start, so it needs no step's checkpoint, and none of DBOS's context.
                contextvars.Context().run(patiently, lambda: self._run(handler, job, own_id, request))
            finally:
                self._running[handler.queue].remove(own_id)
                self._changed.set()

        # `look_for_jobs` stands in for DBOS's polls, which take more queries and go on while the worker is full.
        for handler in self._handlers:
            self._queues.register(handler.queue, concurrency=handler.concurrency, poll_seconds=NEVER)
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": self._store.url.render_as_string(),  # it hides the password, and is only shown
                "system_database_engine": self._store,
                "application_version": VERSION,
                "executor_id": self.heartbeat.id,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "use_listen_notify": False,  # which would hold a connection
                "log_level": "WARNING",
            }
        )
        DBOS.listen_queues(list(self._running))
        DBOS.launch()

    def keep_house(self) -> None:
        now = self.heartbeat.beat()
        end_frozen_sessions(self._store, self._timeout)
        if dead := self.heartbeat.dead(set(status.claimed(self._store).values())):
            log.warning("Taking back the jobs of the silent workers %s", ", ".join(dead))
            DBOS.recover_workflows(dead)
        # DBOS drops a job that it has claimed if the store fails just then.
        idle = set(self._held()).difference(*self._running.values())
        self._idle = Counter({workflow: self._idle[workflow] + 1 for workflow in idle})
        if dropped := [workflow for workflow, beats in self._idle.items() if beats > BEATS_A_TIMEOUT]:
            self._queues.resume(dropped)
        for handler in self._handlers:
            if handler.ranking and best_served(self._store, handler.ranking, timeout=self._timeout) == handler.queue:
                _adopt(handler)
        for workflow in status.broken(self._store, self._by_queue):
            queue, id, attempt, _ = workflow.split("/")
            with suppress(Superseded), self._store.begin() as connection:
                job = Job(self._store, self._by_queue[queue].table, id, int(attempt))
                job.update(connection, state="failed", reason="its job broke, as a worker's log tells; start it again")
            DBOS.delete_workflows([workflow])
        if status.finished(self._store, before=now - 2 * KEPT_SECONDS, limit=1):  # so that it is seldom done
            DBOS.delete_workflows(status.finished(self._store, before=now - KEPT_SECONDS, limit=JOBS_AT_ONCE))

    def look_for_jobs(self, *, until: float) -> None:
        """Has DBOS claim what there is room for, then pauses: briefly after a job's start or end, and ever longer."""
        free = [handler.queue for handler in self._handlers if len(self._running[handler.queue]) < handler.concurrency]
        view = free, self._version()
        waiting = status.with_waiting_jobs(self._store, free) if free and view != self._seen_empty else []
        self._seen_empty = None if waiting else view
        for queue in waiting:
            DBOS.wake_queue(queue)
        # Jobs that go on waiting can't be claimed, as when the disk is full.
        self._pause = min(self._pause, RETRY_SECONDS if waiting else LOOK_SECONDS)
        if self._changed.wait(min(self._pause, until - time.monotonic())):
            self._changed.clear()
            self._pause = FIRST_LOOK_SECONDS
        else:
            self._pause *= 2

    def hand_back(self) -> None:
        """Resuming also clears a job's count of starts, since a stop is not its fault."""
        if held := self._held():
            self._queues.resume(held)
        self.heartbeat.sign_off()

    def _held(self) -> list[str]:
        return [job for job, worker in status.claimed(self._store).items() if worker == self.heartbeat.id]

    def _run(self, handler: Handler, job: Job, workflow: str, request: str | None) -> None:
        request_id.set(request)
        if (claim := status.status_of(self._store, workflow)) is None:
            return  # another worker has finished it while this one was frozen
        try:
            run_job(handler, job, starts=claim.recovery_attempts)
        except Unavailable as error:
            log.warning("Job %s on %s waits: %s", job.id, handler.queue, error)
            time.sleep(RETRY_SECONDS)
            # At the back of the queue, so that jobs which don't need that service get its slot.
            with self._store.begin() as connection:
                self._queues.enqueue(
                    connection, handler.queue, job.id, job.attempt, background=claim.priority == BEHIND
                )


def _adopt(handler: Handler) -> None:
    others = [queue for queue in handler.ranking if queue != handler.queue]
    waiting = DBOS.list_queued_workflows(
        queue_name=others, status="ENQUEUED", limit=JOBS_AT_ONCE, load_input=False, load_output=False
    )
    if waiting:
        DBOS.resume_workflows([job.workflow_id for job in waiting], queue_name=handler.queue)


def run_job(handler: Handler, job: Job, *, starts: int) -> None:
    """Raises only what is worth a retry. Anything else ends the work as failed."""
    began = time.perf_counter()
    log.info("Job %s on %s started", job.id, handler.queue)
    with suppress(Superseded):
        if starts > MAX_STARTS:
            job.set(state="failed", reason=f"{MAX_STARTS} workers were lost while running it")
            return
        try:
            handler.run(job)
        except (Superseded, Unavailable, *OUTAGES):
            raise
        except Refusal as refusal:
            job.set(state="failed", reason=str(refusal))
        except Exception as error:
            log.exception("Job %s on %s failed", job.id, handler.queue)
            job.set(state="failed", reason=f"{type(error).__name__}: {error}"[:1000])
    log.info("Job %s on %s ended after %.3f s", job.id, handler.queue, time.perf_counter() - began)
