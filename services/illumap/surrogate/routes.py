"""/v1/models"""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import sqlalchemy as sa
from apiflask import APIBlueprint

from illumap.arrays import pack
from illumap.contracts.base import Wait
from illumap.contracts.models import MAX_ROWS, Fit, Model, ModelOptions, ModelRequest, Prediction, Query
from illumap.errors import Refusal
from illumap.store.records import digest, find
from illumap.store.tables import models, studies
from illumap.surrogate.training import Training, training_of
from illumap.web.app import context
from illumap.web.replies import awaited, done, submit

if TYPE_CHECKING:
    from illumap.gp.posterior import Posterior

VERSION = 1  # part of a model's id; raise it when the same data would give another fit

blueprint = APIBlueprint("surrogate", __name__, tag="Models")


@blueprint.post("/models")
@blueprint.input(ModelRequest, arg_name="body")
@blueprint.output(Model, 202)
def create(body: ModelRequest) -> Model:
    """Fit a model to rows, or to a study's samples

    The same data with the same options have the same id, and are fitted once.
    """
    request: dict[str, Any] = {"options": body.model_dump(include=set(ModelOptions.model_fields))}
    data = None
    if body.x is not None and body.y is not None:
        data = pack(np.column_stack([body.x, body.y]))
        request["columns"] = len(body.x[0])
    else:
        request |= _samples_of(body)
    id = digest(VERSION, request, body.study, data)
    row = submit(models.name, models, id, body, request=request, study_id=body.study, data=data)
    return Model.model_validate(row._mapping)


@blueprint.get("/models/<id>")
@blueprint.input(Wait, "query", arg_name="query")
@blueprint.output(Model)
def read(id: str, query: Wait) -> Model:
    """Read a model, or wait for its fit"""
    return Model.model_validate(awaited(models, id, query.wait)._mapping)


@blueprint.post("/models/<id>/predict")
@blueprint.input(Query, arg_name="body")
@blueprint.output(Prediction)
def predict(id: str, body: Query) -> Prediction:
    """Predict the value at each row"""
    done(models, id)
    training, posterior = _conditioned(context().store, id)
    mean, variance = posterior.predict(training.inputs(np.array(body.x)))
    return Prediction(mean=mean.tolist(), std=np.sqrt(variance + posterior.hyperparameters.noise).tolist())


def _samples_of(body: ModelRequest) -> dict[str, Any]:
    study = find(context().store, studies, body.study or "")
    value, samples = body.value or study.definition["objective"]["name"], body.samples or study.samples
    if not 0 < samples <= study.samples:
        raise Refusal(f"the study has only {study.samples} samples so far", field="samples", status=409)
    if value not in study.names:
        raise Refusal(f"the study has no value {value!r}; it records {', '.join(study.names)}", field="value")
    if samples > MAX_ROWS:
        raise Refusal(f"a model takes at most {MAX_ROWS:,} samples; ask for fewer", field="samples")
    return {"value": value, "samples": samples}


@lru_cache(maxsize=4)
def _conditioned(store: sa.Engine, id: str) -> tuple[Training, "Posterior"]:
    from illumap.gp.posterior import Posterior  # SciPy is slow to import

    model = find(store, models, id, whole=True)
    training = training_of(store, model)
    hyperparameters = Fit.model_validate(model.result).hyperparameters
    return training, Posterior(hyperparameters, training.inputs(training.x), training.y)
