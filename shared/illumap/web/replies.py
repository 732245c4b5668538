"""What routes do alike: waiting, paging, sending files and honouring `Idempotency-Key`."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import urlencode

import sqlalchemy as sa
from flask import Response, current_app, g, request

from illumap.contracts.base import ENDED, MAX_WAIT_SECONDS, MAX_WAITERS, Paging
from illumap.errors import Refusal, Unavailable
from illumap.store.database import Row, insert
from illumap.store.records import digest, find
from illumap.store.tables import idempotency_keys as keys
from illumap.web.app import context

T = TypeVar("T")


@contextmanager
def waiting() -> Iterator[None]:
    """Waiters hold no connection, and are too few to use up the server's threads."""
    if g.get("is_waiting"):  # a request takes one place
        yield
        return
    waiters = current_app.extensions["waiters"]
    if not waiters.acquire(blocking=False):
        raise Unavailable(f"{MAX_WAITERS} requests are waiting already; try again, or call without waiting")
    try:
        g.is_waiting = True
        yield
    finally:
        g.is_waiting = False
        waiters.release()


def wait_until(look: Callable[[], T], ready: Callable[[T], bool], seconds: float) -> T:
    """What `look` last saw."""
    if ready(seen := look()) or seconds <= 0:
        return seen
    with waiting():
        start = time.monotonic()
        while not ready(seen) and (waited := time.monotonic() - start) < min(seconds, MAX_WAIT_SECONDS):
            time.sleep(min(0.005 + waited / 10, 0.5))  # adds a tenth to the wait at most
            seen = look()
        return seen


def awaited(table: sa.Table, id: str, seconds: float) -> Row:
    """The piece of work, once it has ended or the time is up."""
    return wait_until(lambda: find(context().store, table, id), lambda row: row.state in ENDED, seconds)


def done(table: sa.Table, id: str, *, whole: bool = False) -> Row:
    """The piece of work, which must have its result."""
    row = find(context().store, table, id, whole=whole)
    if row.state != "done":
        remedy = row.reason or ("post it again" if row.state == "cancelled" else "wait for it with ?wait=SECONDS")
        raise Refusal(f"{id} is {row.state}, so it has no result: {remedy}", status=409)
    return row


def next_path(paging: Paging, *, more: bool) -> str | None:
    query = urlencode({**request.args, "after": paging.after + paging.limit})
    return f"{request.path}?{query}" if more else None


def attachment(body: str | Iterable[str] | Iterable[bytes], media_type: str, name: str) -> Response:
    return Response(body, mimetype=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def idempotency_key() -> str | None:
    key = request.headers.get("Idempotency-Key")
    return None if key is None else digest(request.path, key)


def claim(connection: sa.Connection, id: str, body: Any) -> str:
    """`id`, or if this request's key was used before, the id that it got then."""
    if (key := idempotency_key()) is None:
        return id
    fingerprint = digest(body)
    connection.execute(
        insert(connection, keys).values(id=key, fingerprint=fingerprint, target=id).on_conflict_do_nothing()
    )
    first = connection.execute(keys.select().where(keys.c.id == key)).one()
    if first.fingerprint != fingerprint:
        raise Refusal("this key was used with another body; use a new key for a new request", field="Idempotency-Key")
    return first.target


def is_repeat(connection: sa.Connection, body: Any) -> bool:
    """Whether a request that adds to something has been carried out before."""
    mark = uuid.uuid4().hex
    return claim(connection, mark, body) != mark


def submit(queue: str, table: sa.Table, id: str, body: Any, **columns: Any) -> Row:
    """Starts the work unless it exists already."""
    with context().store.begin() as connection:
        id = claim(connection, id, body)
        context().queues.submit(connection, queue, table, id, **columns)
    return find(context().store, table, id)


def deleted(table: sa.Table, id: str) -> str:
    """Deletes the row, and the keys that would answer a repeat with its id. Gives a 204's body."""
    find(context().store, table, id)
    with context().store.begin() as connection:
        connection.execute(keys.delete().where(keys.c.target == id))
        connection.execute(table.delete().where(table.c.id == id))
    return ""
