"""Simulations whose fields `illumap prune` has deleted."""

import sqlalchemy as sa

from illumap.cfd.engines import queue_for
from illumap.context import Context
from illumap.errors import Refusal
from illumap.store.records import find
from illumap.store.tables import flows, simulations


def fields_of(store: sa.Engine, id: str) -> bytes:
    with store.connect() as connection:
        if (arrays := connection.scalar(sa.select(flows.c.arrays).where(flows.c.id == id))) is None:
            remedy = f"POST /v1/simulations/{id}/repeat computes them again"
            raise Refusal(f"the fields of {id} were pruned, and only its result is kept; {remedy}", status=410)
    return arrays


def repeat(context: Context, id: str) -> None:
    """Queues the simulation again, unless it has its fields, is under way or diverged."""
    queue, c = queue_for(context, find(context.store, simulations, id).settings["engine"]), simulations.c
    bare = (c.id == id, c.state.in_(["done", "failed", "cancelled"]), ~c.final, ~sa.exists().where(flows.c.id == id))
    with context.store.begin() as connection:
        again = simulations.update().where(*bare).values(state="queued", reason=None, attempt=c.attempt + 1)
        if (attempt := connection.scalar(again.returning(c.attempt))) is not None:
            context.queues.enqueue(connection, queue, id, attempt)
