"""A study of a built-in problem that takes microseconds: evaluated in place, and stored in bulk."""

import time

from illumap.arrays import Floats
from illumap.contracts.strategies import MODEL_FREE
from illumap.jobs.job import Job
from illumap.search.history import Values
from illumap.search.problems import PROBLEMS
from illumap.search.records import studies, trials
from illumap.search.records.outcomes import Outcome
from illumap.search.runners.runner import Runner
from illumap.store.database import Row

BULK_SECONDS = 0.25


class Computed(Runner):
    def step(self, job: Job, study: Row) -> bool:
        history = self.ledger.history()
        if wished := history.pending.tolist():
            outcomes = dict(zip(wished, self._evaluate(history.designs[wished]), strict=True))
            with self.writing(job, study) as (connection, latest):
                trials.record(connection, latest, outcomes)
            return True

        new: list[trials.New] = []
        ends = time.monotonic() + BULK_SECONDS
        while count := min(self._batch(), studies.unissued(study) - len(new)):
            batch = self.propose(study, count)
            history = self.ledger.history()
            told = self._evaluate(history.designs[history.pending])
            self.ledger.record(history.pending.tolist(), [outcome.values for outcome in told])
            new += (trial._replace(outcome=outcome) for trial, outcome in zip(batch, told, strict=True))
            # The surrogate service reads its samples from the store.
            if self.definition.strategy.name not in MODEL_FREE or time.monotonic() > ends:
                break
        with self.writing(job, study) as (connection, latest):
            trials.add(connection, latest, new)
        return True

    def values(self, designs: Floats) -> Values:
        evaluate = PROBLEMS[self.definition.problem or ""].evaluate
        assert evaluate is not None
        return evaluate(designs)

    def _batch(self) -> int:
        """The initial samples are one batch, so that there are just so many."""
        settings = self.definition.strategy
        return max(settings.batch, settings.initial - len(self.ledger.history()))

    def _evaluate(self, designs: Floats) -> list[Outcome]:
        values = self.values(designs)
        rows = zip(*(column.tolist() for column in values.values()), strict=True)
        return [
            self.judge(d, dict(zip(values, row, strict=True))) for d, row in zip(designs.tolist(), rows, strict=True)
        ]
