"""The designs that users have starred."""

import sqlalchemy as sa

from illumap.store.tables import _column, _study_id, metadata

stars = sa.Table(
    "stars",
    metadata,
    _study_id(primary_key=True),
    sa.Column("key", sa.String, primary_key=True),  # a sample's id, or MAP-CELL of a prediction
    _column("created", sa.Double),
)
