"""Footprints in the store."""

import shapely
import sqlalchemy as sa

from illumap.contracts.footprints import Footprint, FootprintSummary
from illumap.regions import polygons_of
from illumap.store.database import Row
from illumap.store.records import find
from illumap.store.tables import footprints


def read_footprint(store: sa.Engine, id: str) -> Footprint:
    row = find(store, footprints, id, whole=True)
    return Footprint(**dict(summary_of(row)), polygons=polygons_of(shapely.from_wkb(row.geometry)))


def summary_of(row: Row) -> FootprintSummary:
    return FootprintSummary(id=row.id, preview=f"/v1/footprints/{row.id}/preview.png", **row.report)
