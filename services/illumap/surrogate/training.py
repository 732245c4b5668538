"""A model's training rows: those of its request, or a study's samples."""

from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from illumap.arrays import Floats, unpack
from illumap.contracts.definitions import Definition
from illumap.errors import Refusal
from illumap.space import Space
from illumap.store.database import Row
from illumap.store.records import find
from illumap.store.tables import studies, trials


class Training(NamedTuple):
    x: Floats
    """In the user's units, like the rows of a query."""
    y: Floats
    sample_ids: list[int] | None = None
    space: Space | None = None

    def inputs(self, x: Floats) -> Floats:
        """Rows as the model takes them."""
        if x.shape[1] != self.x.shape[1]:
            raise Refusal(f"each row has length {x.shape[1]}; this model takes {self.x.shape[1]} numbers", field="x")
        if self.space is None:
            return x
        for parameter, column in zip(self.space.parameters, x.T, strict=True):
            if parameter.log and (column <= 0).any():
                raise Refusal(f"{parameter.name!r} is log-scaled, so it must be above 0", field="x")
            if parameter.choices and not np.isin(column, range(len(parameter.choices))).all():
                raise Refusal(f"give {parameter.name!r} as an index into {parameter.choices}", field="x")
        return self.space.inputs(self.space.points(x))


def training_of(store: sa.Engine, model: Row) -> Training:
    request = model.request
    if model.study_id is None:
        rows = unpack(model.data, columns=request["columns"] + 1)
        return Training(rows[:, :-1], rows[:, -1])

    space = Space(Definition.model_validate(find(store, studies, model.study_id).definition).parameters)
    name, c = request["value"], trials.c
    query = sa.select(c.id, c.design, c.told).where(c.study_id == model.study_id, c.place < request["samples"])
    with store.connect() as connection:
        samples = [row for row in connection.execute(query.order_by(c.place)) if row.told.get(name) is not None]
    if not samples:
        raise Refusal(f"none of these samples has a value for {name!r}", field="value")
    designs = unpack(b"".join(row.design for row in samples), columns=len(space))
    return Training(designs, np.array([row.told[name] for row in samples]), [row.id for row in samples], space)
