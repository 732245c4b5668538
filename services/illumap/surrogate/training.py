"""A model's training rows in the store: those of its request, or a study's samples."""

from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from illumap.arrays import pack, unpack
from illumap.contracts.definitions import Definition
from illumap.contracts.models import Layout
from illumap.errors import Refusal
from illumap.predictor.rows import Rows
from illumap.store.database import Row
from illumap.store.records import find, unknown
from illumap.store.tables import model_rows, models, studies, trials


class Training(NamedTuple):
    layout: Layout
    rows: Rows
    sample_ids: list[int] | None = None


def packed(rows: Rows) -> bytes:
    return pack(np.hstack([part for part in rows if part is not None]))


def study_layout(study: Row, value: str) -> Layout:
    parameters = Definition.model_validate(study.definition).parameters
    return Layout(
        inputs=[p.name for p in parameters],
        targets=[value],
        categories={p.name: p.choices for p in parameters if p.choices},
        parameters=[p.model_dump() for p in parameters],
    )


def training_of(store: sa.Engine, model: Row) -> Training:
    if model.study_id is not None:
        return _samples_of(store, model)
    layout = Layout(**model.request["layout"])
    with store.connect() as connection:
        if (data := connection.scalar(sa.select(model_rows.c.data).where(model_rows.c.id == model.id))) is None:
            raise unknown(models, model.id)
    d, k = len(layout.inputs), len(layout.targets)
    x, y, y_std = np.split(unpack(data, columns=d + k * (2 if layout.y_std else 1)), [d, d + k], axis=1)
    return Training(layout, Rows(x.copy(), y.copy(), y_std.copy() if layout.y_std else None))


def _samples_of(store: sa.Engine, model: Row) -> Training:
    name, c = model.request["value"], trials.c
    layout = study_layout(find(store, studies, model.study_id), name)
    query = sa.select(c.id, c.design, c.told).where(c.study_id == model.study_id, c.place < model.request["samples"])
    with store.connect() as connection:
        samples = [row for row in connection.execute(query.order_by(c.place)) if row.told.get(name) is not None]
    if not samples:
        raise Refusal(f"none of these samples has a value for {name!r}", field="value")
    if model.request["options"]["log"] and (bad := [row for row in samples if row.told[name] <= 0]):
        raise Refusal(f"sample {bad[0].id} has {name!r} at {bad[0].told[name]:g}; it must be above 0", field="log")
    designs = unpack(b"".join(row.design for row in samples), columns=len(layout.inputs))
    return Training(
        layout, Rows(designs, np.array([[row.told[name]] for row in samples], float)), [s.id for s in samples]
    )
