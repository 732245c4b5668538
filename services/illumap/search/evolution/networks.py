"""An evolution's data set and networks in the store."""

from collections.abc import Sequence

import sqlalchemy as sa

from illumap.contracts.definitions import StudyRequest
from illumap.contracts.evolution import Encoding, Evolution
from illumap.search.problems.evolve import sized
from illumap.store.database import Row
from illumap.store.records import find
from illumap.store.tables import datasets, evolved


def encoding_of(store: sa.Engine, evolution: Evolution) -> Encoding:
    return Encoding(**find(store, datasets, evolution.dataset).contents["encoding"])


def load(store: sa.Engine, study_id: str, ids: Sequence[int]) -> list[Row]:
    c = evolved.c
    query = evolved.select().where(c.study_id == study_id, c.id.in_(ids))
    with store.connect() as connection:
        rows = {row.id: row for row in connection.execute(query)}
    return [rows[id] for id in ids]


def suited(store: sa.Engine, request: StudyRequest) -> StudyRequest:
    """A request for an evolution gets the grid that suits its data set."""
    return sized(request, encoding_of(store, request.evolution)) if request.evolution else request
