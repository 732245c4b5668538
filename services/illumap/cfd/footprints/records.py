"""Footprints in the store."""

from typing import Any

import shapely
import sqlalchemy as sa

from illumap.contracts.footprints import Footprint, FootprintSummary
from illumap.regions import polygons_of
from illumap.store.database import Row, insert, now
from illumap.store.records import find
from illumap.store.tables import footprints


def read_footprint(store: sa.Engine, id: str) -> Footprint:
    row = find(store, footprints, id, whole=True)
    return Footprint(**dict(summary_of(row)), polygons=polygons_of(shapely.from_wkb(row.geometry)))


def save_footprint(connection: sa.Connection, id: str, summary: dict[str, Any], shape: bytes) -> None:
    row = {"id": id, "created": now(connection), "report": summary, "geometry": shape}
    connection.execute(insert(connection, footprints).values(row).on_conflict_do_nothing())


def delete_footprint(store: sa.Engine, id: str) -> None:
    find(store, footprints, id)
    with store.begin() as connection:
        connection.execute(footprints.delete().where(footprints.c.id == id))


def summary_of(row: Row) -> FootprintSummary:
    return FootprintSummary(id=row.id, preview=f"/v1/footprints/{row.id}/preview.png", **row.report)
