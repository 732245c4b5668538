"""A study that others evaluate, by ask and tell."""

import time

from illumap.contracts.strategies import MAX_BATCH
from illumap.jobs.job import Job
from illumap.search.records import studies, trials
from illumap.search.runners.runner import Runner
from illumap.store.database import Row


class External(Runner):
    LINGER_SECONDS = 1.0  # the next ask often follows at once, and a new turn would cost it a queue's delay

    _served = 0.0

    def step(self, job: Job, study: Row) -> bool:
        if not study.wanted or not studies.unissued(study):
            time.sleep(0.01)
            return time.monotonic() - self._served < self.LINGER_SECONDS
        count = min(max(study.wanted, self.definition.strategy.batch), studies.unissued(study), MAX_BATCH)
        new = self.propose(study, count)
        with self.writing(job, study) as (connection, latest):
            trials.add(connection, latest, new)
            studies.update(connection, job.id, wanted=max(latest.wanted - count, 0))
        self._served = time.monotonic()
        return True
