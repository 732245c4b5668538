"""Making a model's row in the store, and starting its jobs."""

import hashlib
from typing import Any

from illumap.contracts.models import MAX_TABLE_ROWS, Fit, Layout, ModelOptions, ModelRequest
from illumap.errors import Refusal
from illumap.predictor.rows import Rows
from illumap.store.database import Row, insert, now
from illumap.store.records import digest, find
from illumap.store.tables import model_rows, models, studies
from illumap.surrogate.sizing import check_size
from illumap.surrogate.training import packed, study_layout
from illumap.web.app import context
from illumap.web.replies import claim, submit

VERSION = 2  # part of a model's id; raise it when the same data would give another fit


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
    return submit(models.name, models, digest(VERSION, request, study.id), body, request=request, study_id=study.id)


def of_rows(layout: Layout, rows: Rows, recipe: dict[str, Any], *, fit: Fit | None = None) -> Row:
    """With its `fit` known, the model is done at once."""
    if len(rows.x) > MAX_TABLE_ROWS:
        raise Refusal(f"a model takes at most {MAX_TABLE_ROWS:,} rows")
    check_size(layout, len(rows.x), ModelOptions(**recipe["options"]))
    request, data = recipe | {"layout": layout.model_dump()}, packed(rows)
    fresh = digest(VERSION, request, hashlib.sha256(data).hexdigest())
    with context().store.begin() as connection:
        id = claim(connection, fresh, fresh)
        if fit is None:
            context().queues.submit(connection, models.name, models, id, request=request)
        else:
            row = {
                "id": id,
                "created": now(connection),
                "state": "done",
                "request": request,
                "result": fit.model_dump(),
            }
            connection.execute(insert(connection, models).values(row).on_conflict_do_nothing())
        connection.execute(insert(connection, model_rows).values(id=id, data=data).on_conflict_do_nothing())
    return find(context().store, models, id)
