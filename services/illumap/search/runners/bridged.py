"""A study that a user's UM-Bridge solver evaluates.

A call may outlast many turns, which may run on other workers. So each has a thread of its own, which holds a short
lease on its trial and records the result itself. The lease of a killed worker runs out, and the trial goes out again.

So that the study doesn't depend on which call ends first, a result is *held* until all earlier trials have theirs,
and a batch is chosen from the samples up to a fixed number of trials before it, even if more are in.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress

import sqlalchemy as sa

from illumap.context import Context
from illumap.contracts.strategies import MAX_BATCH
from illumap.errors import Refusal, Unavailable
from illumap.jobs.job import ACTIVE, Job
from illumap.search.records import studies, trials
from illumap.search.records.outcomes import Outcome
from illumap.search.runners.runner import Runner
from illumap.search.runners.solvers import Dropped, Failure, Solver
from illumap.store import tables
from illumap.store.database import OUTAGES, Row, now
from illumap.store.records import find

PAUSE_SECONDS = 0.5
BATCHES = 4  # that fill the solver, at most; choosing design by design would not keep up with a large one
MAX_FAILED_IN_A_ROW = 32  # then the fault is hardly the designs', and the rest of the budget is kept
SUSPECT = "the solver stopped twice while it had this design"  # an open trial with this reason goes out alone

c = tables.trials.c
log = logging.getLogger(__name__)


class Bridged(Runner):
    def __init__(self, context: Context, study: Row) -> None:
        super().__init__(context, study)
        self.solver, self._ended = Solver(context.settings, self.definition), threading.Event()

    def step(self, job: Job, study: Row) -> bool:
        self._ended.clear()
        with job.store.connect() as connection:
            ready, room = self._choose(connection, job.id)
        if ready:
            self._hand_out(job, study)
        elif room and studies.unissued(study) and (new := self._next_batch(study, room)):
            with self.writing(job, study) as (connection, latest):
                trials.add(connection, latest, new)
        else:
            self._ended.wait(PAUSE_SECONDS)
        return True

    def _next_batch(self, study: Row, room: int) -> list[trials.New]:
        """Empty while it has to wait for a result."""
        evaluator, strategy, samples = self.definition.evaluator, self.definition.strategy, study.samples
        if evaluator.in_order:
            overlap = max(strategy.overlap, 2 * (evaluator.concurrency - 1))  # a reserve for calls of unequal length
            samples, room = max(study.trials - study.lost - overlap, study.given), evaluator.concurrency // BATCHES
        count = min(max(room, strategy.batch), studies.unissued(study), MAX_BATCH)
        return self.propose(study, count, samples=samples) if samples <= study.samples else []

    def _choose(self, connection: sa.Connection, id: str) -> tuple[Sequence[Row], int]:
        """The trials that may go out now, and for how many the solver has room."""
        open_, leased = (c.study_id == id) & (c.state == "open"), sa.func.coalesce(c.lease_ends, 0) > now(connection)
        out = connection.scalars(sa.select(c.reason).where(open_, leased)).all()
        room = 0 if SUSPECT in out else max(self.definition.evaluator.concurrency - len(out), 0)
        waiting = sa.select(c.id, c.design, c.reason).where(open_, ~leased).order_by(c.reason.is_(None), c.id)
        rows = connection.execute(waiting.limit(room)).all()
        if rows and rows[0].reason == SUSPECT:
            return [] if out else rows[:1], 0
        return rows, room

    def _hand_out(self, job: Job, study: Row) -> None:
        with self.writing(job, study) as (connection, _):
            rows = self._choose(connection, job.id)[0]
            designs = trials.designs_of(self.ledger.space, rows).tolist()
            calls = [Call(self, job.id, row, design) for row, design in zip(rows, designs, strict=True)]
            for call in calls:
                call.lease(connection)
        for call in calls:
            threading.Thread(target=call.run, args=[self._ended], daemon=True).start()


class Call:
    """One trial's way through the solver."""

    def __init__(self, runner: Bridged, study_id: str, trial: Row, design: list[float]) -> None:
        self._context, self._study_id, self._trial, self._design = runner.context, study_id, trial, design
        self._solver, self._judge = runner.solver, runner.judge
        self._lease, self._seconds = uuid.uuid4().hex, 2 * runner.context.settings.heartbeat_timeout
        self._in_order, self._finished = runner.definition.evaluator.in_order, threading.Event()

    def lease(self, connection: sa.Connection) -> None:
        ends = now(connection) + self._seconds
        trials.amend(connection, self._study_id, [self._trial.id], lease=self._lease, lease_ends=ends)

    def run(self, ended: threading.Event) -> None:
        threading.Thread(target=self._renew, daemon=True).start()
        try:
            self._evaluate()
        except Refusal as refusal:
            self._give_up(str(refusal))
        except Exception as error:
            log.exception("Trial %d of study %s failed", self._trial.id, self._study_id)
            self._give_up(f"{type(error).__name__}: {error}"[:1000])
        finally:
            self._finished.set()
            ended.set()

    def _evaluate(self) -> None:
        """An outage says nothing about a design, unless it comes again and again, and at last with no other out."""
        drops, is_ready = 0, self._solver.answers and self._trial.reason != SUSPECT
        while is_ready or self._await_solver():
            is_ready = False
            try:
                return self._record(self._judge(self._design, self._solver.evaluate(self._design)))
            except Failure as failure:
                return self._record(Outcome({}, str(failure)))
            except Dropped:
                if self._trial.reason == SUSPECT:
                    return self._record(Outcome({}, f"{self._solver.name} stopped each time that it had this design"))
                if (drops := drops + 1) == 2:
                    return self._release(reason=SUSPECT)
            except Unavailable:
                pass
            time.sleep(PAUSE_SECONDS)
        return self._release()

    def _await_solver(self) -> bool:
        """False if the study has stopped meanwhile. While it waits, the study's `reason` says for what."""
        while True:
            try:
                self._solver.greet()
                outage = None
            except Unavailable as error:
                outage = f"waiting, as {error}"
            with suppress(*OUTAGES):
                study = find(self._context.store, tables.studies, self._study_id)
                reason = outage if studies.is_running(study) else None
                if study.state != "failed" and study.reason != reason:
                    self._note(reason)
                if not (outage and studies.is_running(study)):
                    return studies.is_running(study)
            time.sleep(2 * PAUSE_SECONDS)

    def _note(self, reason: str | None) -> None:
        row = (tables.studies.c.id == self._study_id) & (tables.studies.c.state != "failed")
        with self._context.store.begin() as connection:
            connection.execute(tables.studies.update().where(row).values(reason=reason))

    def _record(self, outcome: Outcome) -> None:
        """Also after a pause: the evaluation has been paid for."""

        def record(connection: sa.Connection, study: Row) -> None:
            if trials.by_id(connection, study.id, [self._trial.id])[self._trial.id].state != "open":
                return
            trials.amend(
                connection, study.id, [self._trial.id], state="held", told=outcome.values, reason=outcome.reason
            )
            for row in _due(connection, study.id, in_order=self._in_order):
                study = trials.record(connection, study, {row.id: Outcome(row.told, row.reason)})
                if row.reason and studies.unissued(study) and not _streak(connection, study) % MAX_FAILED_IN_A_ROW:
                    _fail(connection, study, f"{MAX_FAILED_IN_A_ROW} designs in a row failed, the last as {row.reason}")

        self._change(record)

    def _release(self, **columns: str) -> None:
        self._change(lambda connection, _: self._amend(connection, lease=None, lease_ends=None, **columns))

    def _give_up(self, reason: str) -> None:
        with suppress(Refusal):  # the study was deleted
            self._change(lambda connection, study: _fail(connection, study, reason))
            self._release()

    def _renew(self) -> None:
        while not self._finished.wait(self._seconds / 4):
            with suppress(*OUTAGES), self._context.store.begin() as connection:
                self._amend(connection, lease_ends=now(connection) + self._seconds)

    def _amend(self, connection: sa.Connection, **columns: object) -> None:
        mine = [c.study_id == self._study_id, c.id == self._trial.id, c.lease == self._lease, c.state == "open"]
        connection.execute(tables.trials.update().where(*mine).values(**columns))

    def _change(self, change: Callable[[sa.Connection, Row], None]) -> None:
        """However long the store is away."""
        while True:
            with suppress(*OUTAGES):
                with studies.changing(self._context, self._study_id) as (connection, study):
                    change(connection, study)
                return
            time.sleep(PAUSE_SECONDS)


def _due(connection: sa.Connection, id: str, *, in_order: bool) -> Sequence[Row]:
    """The held results that may become samples."""
    held = sa.select(c.id, c.told, c.reason).where(c.study_id == id, c.state == "held").order_by(c.id)
    first = connection.scalar(sa.select(sa.func.min(c.id)).where(c.study_id == id, c.state == "open"))
    return connection.execute(held.where(c.id < first) if in_order and first is not None else held).all()


def _streak(connection: sa.Connection, study: Row) -> int:
    """How many of the latest samples failed."""
    good = sa.select(c.place).where(c.study_id == study.id, c.place.is_not(None), c.reason.is_(None))
    latest = connection.scalar(good.order_by(c.place.desc()).limit(1))
    return int(study.samples if latest is None else study.samples - latest - 1)


def _fail(connection: sa.Connection, study: Row, reason: str) -> None:
    if study.state in ACTIVE:
        studies.update(connection, study.id, state="failed", reason=reason)
