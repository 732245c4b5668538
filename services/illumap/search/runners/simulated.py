"""A study that the cfd service evaluates.

Results are taken in the order of their trials, however they finish. So the study doesn't depend on the number of
workers or on restarts, and the strategy's `overlap` keeps the workers busy while it chooses.
"""

from typing import Any

from illumap.arrays import Floats
from illumap.context import Context
from illumap.contracts.simulations import Result, Settings
from illumap.errors import Refusal
from illumap.jobs.job import Job
from illumap.search.problems import PROBLEMS
from illumap.search.records import studies, trials
from illumap.search.records.outcomes import Outcome
from illumap.search.runners.runner import Runner
from illumap.store.database import Row

MAX_LOST_IN_A_ROW = 8


class Simulated(Runner):
    def __init__(self, context: Context, study: Row) -> None:
        super().__init__(context, study)
        self.settings = self.definition.simulation or Settings()
        self._posted: dict[int, str | Outcome] = {}

    def step(self, job: Job, study: Row) -> bool:
        history, settings = self.ledger.history(), self.definition.strategy
        pending = history.pending.tolist()
        self._post(job, {id: history.designs[id] for id in pending if id not in self._posted})

        if len(pending) <= settings.overlap and studies.unissued(study):
            new = self.propose(study, min(settings.batch, studies.unissued(study)))
            with self.writing(job, study) as (connection, latest):
                trials.add(connection, latest, new)
        elif outcome := self._collect(job, study, pending[0], history.designs[pending[0]]):
            with self.writing(job, study) as (connection, latest):
                trials.record(connection, latest, {pending[0]: outcome})
        return True

    def shape(self, design: Floats) -> dict[str, Any]:
        return {"genome": design.tolist()}

    def values(self, design: Floats, result: Result) -> dict[str, float | None]:
        problem = PROBLEMS[self.definition.problem or ""]
        cheap = {name: float(column[0]) for name, column in problem.cheap(design[None]).items()}
        return result.model_dump(include=set(problem.values)) | cheap

    def must_be_run(self, design: Floats) -> bool:
        """Whether no other design can stand in for it."""
        return False

    def start(self, shape: dict[str, Any]) -> str:
        return self.context.cfd.start_simulation(shape, background=True, **dict(self.settings)).id

    def _post(self, job: Job, designs: dict[int, Floats]) -> None:
        for id, design in designs.items():
            try:
                self._posted[id] = self.start(self.shape(design))
            except Refusal as refusal:
                if not (refusal.field or "").startswith("shape"):
                    raise
                self._posted[id] = Outcome({}, refusal.detail)
            else:
                with job.store.begin() as connection:
                    trials.amend(connection, job.id, [id], simulation=self._posted[id])

    def _collect(self, job: Job, study: Row, id: int, design: Floats) -> Outcome | None:
        if isinstance(posted := self._posted[id], Outcome):
            return posted
        simulation = self.context.cfd.simulation(posted, wait=2)
        if simulation.result:
            return self.judge(design.tolist(), self.values(design, simulation.result))
        if simulation.diverged:
            return Outcome({}, simulation.reason)
        if simulation.state == "cancelled":
            self._posted.clear()  # a pause cancels them all, and posting one again is harmless
        if simulation.state == "failed":
            self._lose(job, study, id, design, simulation.reason)
        return None

    def _lose(self, job: Job, study: Row, id: int, design: Floats, reason: str | None) -> None:
        """A fault of the workers is no fact about the design, so it gives no sample and costs no budget."""
        with self.writing(job, study) as (connection, latest):
            trials.amend(connection, job.id, [id], state="lost", reason=reason)
            latest = studies.update(connection, job.id, lost=latest.lost + 1)
            if self.must_be_run(design):
                trials.add(connection, latest, [trials.New(design)])
            recent = trials.by_id(connection, job.id, range(id - MAX_LOST_IN_A_ROW + 1, id + 1)).values()
        if sum(row.state == "lost" for row in recent) == MAX_LOST_IN_A_ROW:
            raise Refusal(f"{MAX_LOST_IN_A_ROW} simulations in a row were lost, the last because: {reason}")
