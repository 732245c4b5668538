"""Reading rows by id and by page."""

import hashlib
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from illumap.contracts.base import ID_PATTERN, Paging
from illumap.errors import Refusal
from illumap.store.database import Row, read

NOUNS = {"studies": "study"}  # where it is not the name without its s


def digest(*parts: Any) -> str:
    """An id derived from content: JSON values, models or bytes."""
    return hashlib.sha256(to_json(parts, bytes_mode="base64")).hexdigest()[:32]


def is_id(text: str) -> bool:
    """Other text names nothing, and PostgreSQL would refuse some of it."""
    return re.fullmatch(ID_PATTERN, text) is not None


def find(store: sa.Engine, table: sa.Table, id: str, *, whole: bool = False) -> Row:
    """The row, without its binary columns unless `whole`."""
    if not (is_id(id) and (rows := read(store, _by_id(table, whole), id=id))):
        raise unknown(table, id)
    return rows[0]


def unknown(table: sa.Table, id: str) -> Refusal:
    noun = NOUNS.get(table.name, table.name.removesuffix("s").replace("_", " "))
    return Refusal(f"unknown id: there is no {noun} {id[:80]!r}", status=404)


def page(store: sa.Engine, table: sa.Table, paging: Paging) -> tuple[Sequence[Row], bool]:
    """A page of rows, oldest first, and whether more follow."""
    rows = read(store, _paged(table), after=paging.after, limit=paging.limit + 1)
    return rows[: paging.limit], len(rows) > paging.limit


@cache
def _by_id(table: sa.Table, whole: bool) -> sa.Executable:
    """Building a query takes longer than running it."""
    return (table.select() if whole else _light(table)).where(table.c.id == sa.bindparam("id"))


@cache
def _paged(table: sa.Table) -> sa.Executable:
    """The ids come first, so that the rows before the page are neither read nor sorted."""
    order = table.c.created, table.c.id
    ids = sa.select(table.c.id).order_by(*order).offset(sa.bindparam("after")).limit(sa.bindparam("limit"))
    return _light(table).where(table.c.id.in_(ids)).order_by(*order)


def _light(table: sa.Table) -> sa.Select[Any]:
    return sa.select(*(column for column in table.c if not isinstance(column.type, sa.LargeBinary)))
