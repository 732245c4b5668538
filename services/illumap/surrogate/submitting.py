"""Making a model's row in the store, and starting its jobs."""

import hashlib
import threading
from typing import Any

import sqlalchemy as sa

from illumap.contracts.models import MAX_TABLE_ROWS, Fit, Layout, ModelOptions, ModelRequest
from illumap.errors import Refusal
from illumap.predictor.rows import Rows
from illumap.store.database import Row, insert, now
from illumap.store.records import digest, find
from illumap.store.tables import judgements, model_rows, models, studies
from illumap.surrogate.sizing import check_size, is_quick
from illumap.surrogate.training import packed, study_layout
from illumap.web.app import context
from illumap.web.replies import claim, submit

VERSION = 3  # part of a model's id; raise it when the same data would give another fit

_building = threading.Lock()


def recipe_of(body: ModelOptions) -> dict[str, Any]:
    extras = body.model_dump(include={"bare", "hyperparameters"}, exclude_defaults=True)
    return {"options": body.options.model_dump(), **extras}


def of_study(body: ModelRequest) -> Row:
    study = find(context().store, studies, body.study or "")
    value, samples = body.value or study.definition["objective"]["name"], body.samples or study.samples
    if not 0 < samples <= study.samples:
        raise Refusal(f"the study has only {study.samples} samples so far", field="samples", status=409)
    if value not in study.names:
        raise Refusal(f"the study has no value {value!r}; it records {', '.join(study.names)}", field="value")
    if samples > MAX_TABLE_ROWS:
        raise Refusal(f"a model takes at most {MAX_TABLE_ROWS:,} samples; ask for fewer", field="samples")
    check_size(study_layout(study, value), samples, body)
    request = recipe_of(body) | {"value": value, "samples": samples}
    id = digest(VERSION, request, study.id)
    return submit(models.name, models, id, body, request=request, study_id=study.id, bare=body.bare)


def of_rows(layout: Layout, rows: Rows, recipe: dict[str, Any], *, fit: Fit | None = None) -> Row:
    """With its `fit` known, or quick to make, the model is done at once."""
    options, store, queues = ModelOptions(**recipe["options"]), context().store, context().queues
    if len(rows.x) > MAX_TABLE_ROWS:
        raise Refusal(f"a model takes at most {MAX_TABLE_ROWS:,} rows")
    check_size(layout, len(rows.x), options)
    request, data = recipe | {"layout": layout.model_dump()}, packed(rows)
    fresh = digest(VERSION, request, hashlib.sha256(data).hexdigest())
    with store.connect() as connection:
        is_new = connection.scalar(sa.select(models.c.id).where(models.c.id == fresh)) is None
    columns = {"request": request, "bare": recipe.get("bare", False)}
    is_judged = fit is None and not columns["bare"]
    if fit is None and is_new and is_quick(layout, len(rows.x), options):
        fit = _build_if_idle(layout, rows, recipe)

    with store.begin() as connection:
        id = claim(connection, fresh, fresh)
        if fit is None:
            queues.submit(connection, models.name, models, id, **columns)
        else:
            row = {"state": "done", "created": now(connection), "result": fit.model_dump(), **columns}
            connection.execute(insert(connection, models).values(id=id, **row).on_conflict_do_nothing())
            if is_judged:
                queues.submit(connection, judgements.name, judgements, id, model_id=id)
        connection.execute(insert(connection, model_rows).values(id=id, data=data).on_conflict_do_nothing())
    return find(store, models, id)


def _build_if_idle(layout: Layout, rows: Rows, recipe: dict[str, Any]) -> Fit | None:
    """The way through the queue would take longer than the fit. But a crowd must not hold up the web process."""
    if not _building.acquire(blocking=False):
        return None
    try:
        from illumap.surrogate.building import Recipe, build  # SciPy is slow to import

        return build(layout, rows, Recipe.of(recipe))
    finally:
        _building.release()
