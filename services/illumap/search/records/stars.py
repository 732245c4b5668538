"""A study's stars, each under its design's key: a sample's id, or `MAP-CELL` for a prediction."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from illumap.contracts.charts import MAX_STARS
from illumap.contracts.definitions import Definition
from illumap.contracts.results import Predictions
from illumap.contracts.transfer import Excerpt, Star
from illumap.errors import Refusal
from illumap.search.records import studies, trials
from illumap.space import Space
from illumap.store.database import insert, now
from illumap.store.records import digest, find
from illumap.store.tables import maps, stars


def keys(store: sa.Engine, study_id: str) -> Sequence[str]:
    """In the order starred."""
    query = sa.select(stars.c.key).where(stars.c.study_id == study_id).order_by(stars.c.created, stars.c.key)
    with store.connect() as connection:
        return connection.scalars(query).all()


def add(connection: sa.Connection, study_id: str, key: str, *, created: float | None = None) -> None:
    studies.lock(connection, study_id)
    row = insert(connection, stars).values(study_id=study_id, key=key, created=created or now(connection))
    connection.execute(row.on_conflict_do_nothing())
    if connection.execute(sa.select(sa.func.count()).where(stars.c.study_id == study_id)).scalar_one() > MAX_STARS:
        raise Refusal(f"a study has at most {MAX_STARS} stars; remove some", status=409)


def remove(connection: sa.Connection, study_id: str, key: str) -> None:
    connection.execute(stars.delete().where(stars.c.study_id == study_id, stars.c.key == key))


def exported(store: sa.Engine, study_id: str) -> list[Star]:
    map_of = cache(lambda id: find(store, maps, id))

    def star(key: str) -> Star:
        map_id, _, cell = key.partition("-")
        if not cell:
            return Star(design=int(key))
        row = map_of(map_id)
        result = row.result | {"predictions": [p for p in row.result["predictions"] if p["cell"] == int(cell)]}
        return Star(design=Excerpt(map=map_id, resolution=row.request, samples=row.samples, result=result))

    return [star(key) for key in keys(store, study_id)]


def restore(store: sa.Engine, study_id: str, definition: Definition, lines: Iterable[tuple[int, Star]]) -> None:
    """A starred prediction's map comes back with its starred cells alone, under an id that no new map gets."""
    for number, star in lines:
        with store.begin() as connection:
            if isinstance(design := star.design, Excerpt):
                _check(definition, design.result, field=f"line {number}")
                key = _save(connection, study_id, design)
            else:
                key = str(trials.evaluated(connection, study_id, [design], field=f"line {number}")[0].id)
            add(connection, study_id, key, created=number)  # in the file's order, and before any new one


def _check(definition: Definition, result: Predictions, *, field: str) -> None:
    space = Space(definition.parameters)
    shapes = [(list(p.parameters), list(p.predicted), len(p.centre)) for p in result.predictions]
    fits = shapes == [(space.names, definition.needed, len(definition.features))]
    if not (fits and 0 <= result.predictions[0].cell < result.cells):
        raise Refusal("this is not a prediction of the study in the header", field=field)
    space.read(result.predictions[0].parameters, field=field)


def _save(connection: sa.Connection, study_id: str, excerpt: Excerpt) -> str:
    """The prediction's key."""
    id, result = digest(study_id, excerpt.map), excerpt.result.model_dump()
    if earlier := connection.scalar(sa.select(maps.c.result).where(maps.c.id == id)):
        result["predictions"] += earlier["predictions"]
    columns: dict[str, Any] = {"request": excerpt.resolution.model_dump(), "samples": excerpt.samples, "result": result}
    row = insert(connection, maps).values(id=id, study_id=study_id, state="done", created=now(connection), **columns)
    connection.execute(row.on_conflict_do_update(index_elements=["id"], set_={"result": result}))
    return f"{id}-{excerpt.result.predictions[0].cell}"
