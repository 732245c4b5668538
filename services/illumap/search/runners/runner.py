"""Advancing a study, one short turn at a time.

All that lasts is in the store. A runner only caches it, and is thrown away if its turn goes wrong.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from illumap.context import Context
from illumap.jobs.job import Job
from illumap.search.modelling import search_of
from illumap.search.records import studies, trials
from illumap.search.records.ledger import Ledger
from illumap.search.records.outcomes import Judge
from illumap.store.database import Row
from illumap.store.records import find
from illumap.store.tables import trials as table

TURN_SECONDS = 5  # then the study goes to the back of the queue, so that studies share the workers


class Runner(ABC):
    def __init__(self, context: Context, study: Row) -> None:
        self.context = context
        self.definition = studies.definition_of(study)
        self.judge = Judge(self.definition)
        self.ledger = Ledger(context.store, study.id, self.definition)
        self.search = search_of(context, study.id, self.definition)

    @abstractmethod
    def step(self, job: Job, study: Row) -> bool:
        """Does a little of the study's work. False ends the turn."""

    def turn(self, job: Job, study: Row) -> None:
        ends, evaluator = time.monotonic() + TURN_SECONDS, study.definition["evaluator"]
        while studies.is_running(study) and (study.attempt, study.definition["evaluator"]) == (job.attempt, evaluator):
            if self.search.kind.replayed:
                self._replay(study)
            self.ledger.catch_up(issued=study.trials, samples=study.samples, lost=study.lost)
            if not self.step(job, study) or time.monotonic() > ends:
                return
            study = find(job.store, job.table, job.id)

    def propose(self, study: Row, count: int, *, samples: int | None = None) -> list[trials.New]:
        """The next batch, from all samples or the first so many. It is in the ledger, so it must reach the store."""
        history = self.ledger.history(study.focus, samples=samples)
        designs, predicted = self.search.propose(history, count)
        self.ledger.issue(designs)
        batch = {"count": count, "samples": len(history), "focus": study.focus}
        return [
            trials.New(design, None, {name: p[i] for name, p in predicted.items()} or None, None if i else batch)
            for i, design in enumerate(designs)
        ]

    @contextmanager
    def writing(self, job: Job, study: Row) -> Iterator[tuple[sa.Connection, Row]]:
        """A transaction, provided that the study is still as it was read.

        A user may have changed it meanwhile, or a worker that was thought dead may be running the same turn.
        """
        c = job.table.c
        unchanged = [c.trials == study.trials, c.lost == study.lost, ~c.paused]
        unchanged.append(c.definition["budget"].as_integer() >= study.definition["budget"])
        if self.definition.evaluator.kind == "built-in":
            unchanged.append(c.samples == study.samples)
        with job.store.begin() as connection:
            yield connection, job.update(connection, *unchanged, state="running")
            studies.settle(self.context, connection, studies.lock(connection, job.id))

    def _replay(self, study: Row) -> None:
        """Repeats the batches that were chosen elsewhere or before a restart."""
        c, start = table.c, len(self.ledger.history().designs)
        for rows in trials.between(self.context.store, study.id, c.id, start, study.trials, c.id, c.batch):
            for row in rows:
                if batch := row.batch:
                    self.ledger.catch_up(issued=row.id, samples=batch["samples"])
                    self.search.propose(self.ledger.history(batch["focus"], samples=batch["samples"]), batch["count"])
