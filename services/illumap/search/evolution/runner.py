"""An evolution's turn: a generation a step, stored in one transaction."""

from dataclasses import replace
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
from illumap.search import studies, trials
from illumap.search.evolution import networks
from illumap.search.evolution.breeding import Brood, breed
from illumap.search.runners.runner import TURN_SECONDS, Runner
from illumap.store.database import Row
from illumap.store.tables import evolved, idempotency_keys, trainings

COMPONENTS = 3  # of KPLS


class _Later(Exception):
    """Another service is still at work. The next turn asks for the same, and finds it under the same id."""


class Evolving(Runner):
    def __init__(self, context: Context, study: Row) -> None:
        super().__init__(context, study)
        assert self.definition.evolution
        self._id, self._evolution = study.id, self.definition.evolution
        self._grid = self._evolution.grid(networks.encoding_of(context.store, self._evolution))

    def step(self, job: Job, study: Row) -> bool:
        # Where a budget ended within a generation, that is bred again, so that an extension changes nothing.
        generation, stored = divmod(study.samples, self._evolution.batch)
        history, before = self.ledger.history(study.focus), slice(study.samples - stored)
        history = replace(history, sampled=history.sampled[before], values=history.told(before))
        try:
            brood = breed(self.definition, self._grid, history, self)
        except _Later:
            return False
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            return False  # a twin of this study or of this turn has just used the same work, and deleted it
        places = range(stored, min(len(brood.parents), stored + studies.unissued(study)))
        rows = [
            {
                "study_id": study.id,
                "id": before.stop + i,
                "network": brood.networks[i].tobytes(),
                "phenotype": None if brood.phenotypes is None else brood.phenotypes[i].tobytes(),
            }
            for i in places
        ]
        spent = sa.select(trainings.c.id).where(trainings.c.study_id == study.id)
        with self.writing(job, study) as (connection, latest):
            trials.add(connection, latest, [self._sample(brood, generation, i) for i in places])
            connection.execute(evolved.insert(), rows)
            connection.execute(idempotency_keys.delete().where(idempotency_keys.c.target.in_(spent)))
            connection.execute(trainings.delete().where(trainings.c.study_id == study.id))
        return True

    def networks(self, ids: Ints) -> dcgp.Networks:
        rows = networks.load(self.context.store, self._id, ids.tolist())
        return dcgp.unpack(self._grid, b"".join(row.network for row in rows))

    def phenotypes(self, ids: Ints) -> Floats:
        rows = networks.load(self.context.store, self._id, ids.tolist())
        return np.array([np.frombuffer(row.phenotype, "<f4") for row in rows])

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

    def _sample(self, brood: Brood, generation: int, i: int) -> trials.New:
        design = [generation, brood.parents[i].item()]
        outcome = self.judge(design, {name: float(column[i]) for name, column in brood.values.items()})
        is_predicted = brood.predicted is not None and np.isfinite(fitness := float(brood.predicted[i]))
        return trials.New(design, outcome, {"fitness": fitness} if is_predicted else None)


def _unfinished(work: Work, what: str) -> Exception:
    return Refusal(f"{what} {work.state}: {work.reason}", status=409) if work.state in ENDED else _Later()
