"""A worker: takes jobs from its queues, and takes back those of dead workers."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer

from illumap.errors import Refusal, Unavailable
from illumap.jobs.heartbeat import Heartbeat, best_served
from illumap.jobs.job import Handler, Job, Superseded
from illumap.jobs.queues import APPLICATION, VERSION, WORKFLOW
from illumap.store.database import OUTAGES

MAX_STARTS = 6  # of one job, so that it can't crash workers for ever
POLL_SECONDS = 0.1
ADOPTED_AT_ONCE = 1000
TRANSIENT = (*OUTAGES, Unavailable)

log = logging.getLogger(__name__)


def work(store: sa.Engine, handlers: Sequence[Handler], *, timeout: float, stop: threading.Event) -> None:
    """Runs until `stop` is set. The process must then exit, since its unfinished jobs go to others."""
    queues = [handler.queue for handler in handlers]
    # A job names the queue that it was first put on.
    by_queue = {queue: handler for handler in handlers for queue in (handler.queue, *handler.ranking)}
    heartbeat = Heartbeat(store, queues, timeout=timeout)
    heartbeat.beat()  # before the first job can be claimed, or a death would go unnoticed

    @DBOS.step(retries_allowed=True, max_attempts=10**6, interval_seconds=0.5, max_interval_seconds=5)
    def step(queue: str, id: str, attempt: int) -> None:
        handler = by_queue[queue]
        run_job(handler, Job(store, handler.table, id, attempt), starts=_starts())

    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
    def workflow(queue: str, id: str, attempt: int) -> None:
        step(queue, id, attempt)
        # The slot frees just after this returns; looking then saves the wait for the next poll.
        threading.Timer(0.015, DBOS.wake_queue, [by_queue[queue].queue]).start()

    DBOS(
        config={
            "name": APPLICATION,
            "system_database_url": store.url.render_as_string(hide_password=False),
            "system_database_engine": store,
            "application_version": VERSION,
            "executor_id": heartbeat.id,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )
    DBOS.listen_queues(queues)
    DBOS.launch()
    for handler in handlers:
        DBOS.register_queue(handler.queue, worker_concurrency=handler.concurrency, polling_interval_sec=POLL_SECONDS)

    while not stop.is_set():
        try:
            heartbeat.beat()
            heartbeat.bury(DBOS.recover_workflows)
            for handler in handlers:
                if handler.ranking and best_served(store, handler.ranking, timeout=timeout) == handler.queue:
                    _adopt(handler)
        except OUTAGES as error:
            log.warning("No heartbeat: %s", error)
        stop.wait(heartbeat.interval)
    heartbeat.sign_off()


def _adopt(handler: Handler) -> None:
    others = [queue for queue in handler.ranking if queue != handler.queue]
    waiting = DBOS.list_queued_workflows(
        queue_name=others, status="ENQUEUED", limit=ADOPTED_AT_ONCE, load_input=False, load_output=False
    )
    if waiting:
        DBOS.resume_workflows([job.workflow_id for job in waiting], queue_name=handler.queue)


def _starts() -> int:
    status = DBOS.get_workflow_status(DBOS.workflow_id or "")
    return (status and status.recovery_attempts) or 1


def run_job(handler: Handler, job: Job, *, starts: int) -> None:
    """Raises only what is worth a retry. Anything else ends the work as failed."""
    with suppress(Superseded):
        if starts > MAX_STARTS:
            job.set(state="failed", reason=f"{MAX_STARTS} workers were lost while running it")
            return
        try:
            handler.run(job)
        except (Superseded, *TRANSIENT):
            raise
        except Refusal as refusal:
            job.set(state="failed", reason=str(refusal))
        except Exception as error:
            log.exception("Job %s on %s failed", job.id, handler.queue)
            job.set(state="failed", reason=f"{type(error).__name__}: {error}"[:1000])
