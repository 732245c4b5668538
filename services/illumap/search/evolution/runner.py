"""An evolution's turn: whole generations, as many to a transaction as are quick to breed."""

import time
from typing import Any

import numpy as np
import sqlalchemy as sa

from illumap import dcgp
from illumap.arrays import Floats, Ints
from illumap.context import Context
from illumap.contracts.base import ENDED
from illumap.contracts.base import Job as Work
from illumap.contracts.evolution import Schedule, Trained
from illumap.errors import Refusal
from illumap.jobs.job import Job
from illumap.search.evolution import networks
from illumap.search.evolution.breeding import Brood, breed
from illumap.search.records import studies, trials
from illumap.search.runners.runner import TURN_SECONDS, Runner
from illumap.store.database import Row
from illumap.store.tables import evolved, idempotency_keys, trainings

COMPONENTS = 3  # of KPLS
BULK_SECONDS = 0.1  # a small table's generation trains in less time than a commit takes


class _Later(Exception):
    """Another service is still at work. The next turn asks for the same, and finds it under the same id."""


class Evolving(Runner):
    def __init__(self, context: Context, study: Row) -> None:
        super().__init__(context, study)
        assert self.definition.evolution
        self._id, self._evolution = study.id, self.definition.evolution
        self._grid = self._evolution.grid(networks.encoding_of(context.store, self._evolution))
        self._weights: dict[int, dict[str, Any]] = {}  # rows of `evolved` that this step has read or bred

    def step(self, job: Job, study: Row) -> bool:
        new: list[trials.New] = []
        self._weights.clear()
        ends, is_waiting = time.monotonic() + BULK_SECONDS, False
        try:
            while (left := studies.unissued(study) - len(new)) and (not new or time.monotonic() < ends):
                new += self._generation(study, left)
        except _Later:
            is_waiting = True
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            is_waiting = True  # a twin of this study or of this turn has just used the same work, and deleted it
        if not new:
            return False
        ids = range(study.samples, study.samples + len(new))
        spent = sa.select(trainings.c.id).where(trainings.c.study_id == study.id)
        with self.writing(job, study) as (connection, latest):
            trials.add(connection, latest, new)
            connection.execute(evolved.insert(), [self._weights[id] for id in ids])
            if not is_waiting:
                connection.execute(idempotency_keys.delete().where(idempotency_keys.c.target.in_(spent)))
                connection.execute(trainings.delete().where(trainings.c.study_id == study.id))
        return not is_waiting

    def networks(self, ids: Ints) -> dcgp.Networks:
        return dcgp.unpack(self._grid, b"".join(row["network"] for row in self._rows(ids.tolist())))

    def phenotypes(self, ids: Ints) -> Floats:
        return np.array([np.frombuffer(row["phenotype"], "<f4") for row in self._rows(ids.tolist())])

    def train(self, networks: dcgp.Networks, **options: Any) -> Trained:
        fields = self._evolution.model_dump(include={"dataset", *Schedule.model_fields}) | options
        training = self.context.phenotype.start_training(self._grid, networks, study=self._id, **fields)
        if training.result is None:
            training = self.context.phenotype.training(training.id, wait=TURN_SECONDS)
        if training.result is None:
            raise _unfinished(training, "the training")
        return training.result

    def predict(self, x: Floats, y: Floats, at: Floats) -> tuple[Floats, Floats]:
        surrogate = self.context.surrogate
        model = surrogate.start_fit(x=x, y=y, kind="kpls", components=COMPONENTS)
        if model.result is None and (model := surrogate.model(model.id, wait=TURN_SECONDS)).result is None:
            raise _unfinished(model, "the KPLS fit")
        prediction = surrogate.predict(model.id, at)
        surrogate.delete_model(model.id)
        return np.array(prediction.mean), np.array(prediction.std)

    def _generation(self, study: Row, most: int) -> list[trials.New]:
        """The next samples. They are in the ledger from here on, so they must reach the store."""
        # Where a budget ended within a generation, that is bred again, so that an extension changes nothing.
        generation, stored = divmod(len(self.ledger.history()), self._evolution.batch)
        history = self.ledger.history(study.focus, samples=generation * self._evolution.batch)
        brood = breed(self.definition, self._grid, history, self)
        places = range(len(brood.parents))[stored:][:most]
        new = [self._sample(brood, generation, i) for i in places]
        ids = self.ledger.issue(np.array([trial.design for trial in new], float))
        self.ledger.record(ids, [trial.outcome.values for trial in new if trial.outcome])
        for id, i in zip(ids, places, strict=True):
            self._weights[id] = {
                "study_id": study.id,
                "id": id,
                "network": brood.networks[i].tobytes(),
                "phenotype": None if brood.phenotypes is None else brood.phenotypes[i].tobytes(),
            }
        return new

    def _rows(self, ids: list[int]) -> list[dict[str, Any]]:
        if missing := [id for id in ids if id not in self._weights]:
            self._weights |= {row.id: row._asdict() for row in networks.load(self.context.store, self._id, missing)}
        return [self._weights[id] for id in ids]

    def _sample(self, brood: Brood, generation: int, i: int) -> trials.New:
        design = [generation, brood.parents[i].item()]
        outcome = self.judge(design, {name: float(column[i]) for name, column in brood.values.items()})
        is_predicted = brood.predicted is not None and np.isfinite(fitness := float(brood.predicted[i]))
        return trials.New(design, outcome, {"fitness": fitness} if is_predicted else None)


def _unfinished(work: Work, what: str) -> Exception:
    return Refusal(f"{what} {work.state}: {work.reason}", status=409) if work.state in ENDED else _Later()
