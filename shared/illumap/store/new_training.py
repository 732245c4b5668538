"""Tables."""

import sqlalchemy as sa

from illumap.store.tables import Json, _column, _study_id, _work, metadata

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    _column("created", sa.Double),
    _column("contents", Json),
    _column("data", sa.LargeBinary),  # float32 rows: the encoded inputs, then the target
)

trainings = _work(
    "trainings",
    _study_id(index=True),
    _column("request", sa.LargeBinary),  # JSON, as is the result; too large to read at every look
    sa.Column("result", sa.LargeBinary),
)

# The network of each sample of an evolution.
evolved = sa.Table(
    "evolved",
    metadata,
    _study_id(primary_key=True),
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    _column("network", sa.LargeBinary),
    sa.Column("phenotype", sa.LargeBinary),  # after the brief training, if KPLS assists
)
