"""A study's search, with its models fitted by the surrogate service."""

from typing import Any

import numpy as np

from illumap.context import Context
from illumap.contracts.definitions import Definition
from illumap.contracts.models import Hyperparameters, Model, ModelOptions
from illumap.errors import Refusal, Unavailable
from illumap.search.loop import Search
from illumap.search.records import trials
from illumap.search.task import phenotypes_of
from illumap.space import Space
from illumap.store.tables import trials as table

PATIENCE_SECONDS = 20


def search_of(context: Context, study_id: str, definition: Definition) -> Search:
    surrogate, phenotypes = context.surrogate, phenotypes_of(definition)

    def ended(options: ModelOptions, **source: Any) -> Model:
        model = surrogate.start_fit(**source, bare=True, **options.model_dump())
        return model if model.result else surrogate.model(model.id, wait=PATIENCE_SECONDS)

    def fit(name: str, samples: int, options: ModelOptions) -> Hyperparameters:
        if phenotypes is None:
            return _hyperparameters(name, ended(options, study=study_id, value=name, samples=samples))
        c = table.c
        chunks = trials.between(context.store, study_id, c.place, 0, samples, c.design, c.told)
        rows = [row for chunk in chunks for row in chunk if row.told.get(name) is not None]
        x = phenotypes(trials.designs_of(Space(definition.parameters), rows))
        try:
            model = ended(options, x=x, y=np.array([row.told[name] for row in rows]))
            if model.result:  # a model of posted rows has no owner, so it would outlast the study
                surrogate.delete_model(model.id)
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            raise Unavailable(f"another process had the same model of {name!r}, and deleted it") from None
        return _hyperparameters(name, model)

    return Search(definition, fit)


def _hyperparameters(name: str, model: Model) -> Hyperparameters:
    if model.state == "failed":
        raise Refusal(f"the model of {name!r} could not be fitted: {model.reason}", status=409)
    if model.result is None:
        raise Unavailable(f"the model of {name!r} is still {model.state}")
    return model.result.hyperparameters
