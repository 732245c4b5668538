"""Data sets in the store. The phenotype service makes them, and so does importing an evolution."""

import hashlib

import sqlalchemy as sa

from illumap.contracts.evolution import Contents, Dataset
from illumap.store.database import Row, insert, now
from illumap.store.records import digest
from illumap.store.tables import datasets


def id_of(contents: Contents, data: bytes) -> str:
    return digest(contents, hashlib.sha256(data).hexdigest())


def save(connection: sa.Connection, id: str, contents: Contents, data: bytes) -> None:
    row = {"id": id, "created": now(connection), "contents": contents.model_dump(), "data": data}
    connection.execute(insert(connection, datasets).values(row).on_conflict_do_nothing())


def reply(row: Row) -> Dataset:
    return Dataset(id=row.id, **row.contents)
