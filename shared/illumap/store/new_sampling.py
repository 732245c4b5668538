"""Tables."""

import sqlalchemy as sa

from illumap.store.tables import Json, _column, _work, metadata

probe_sets = sa.Table(
    "probe_sets",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    _column("created", sa.Double),
    _column("summary", Json),
    _column("data", sa.LargeBinary),
)

phenotype_sets = _work(
    "phenotype_sets",
    sa.Column("probes", sa.String, sa.ForeignKey("probe_sets.id"), nullable=False, index=True),
    sa.Column("result", Json),
)

# Apart from the set, whose row is written several times.
phenotype_data = sa.Table(
    "phenotype_data",
    metadata,
    sa.Column("id", sa.String, sa.ForeignKey("phenotype_sets.id", ondelete="CASCADE"), primary_key=True),
    _column("data", sa.LargeBinary),  # the networks' JSON until the set is done, and then their phenotypes
)
