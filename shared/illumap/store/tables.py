"""The tables. A change here needs a migration."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()
Json = sa.JSON(none_as_null=True)


def _column(name: str, kind: Any, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, default=default)


def _work(name: str, *columns: sa.Column[Any] | sa.Index) -> sa.Table:
    """A table whose rows are pieces of work."""
    return sa.Table(
        name,
        metadata,
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("state", sa.String, nullable=False, default="queued", index=True),
        sa.Column("reason", sa.Text),
        # Counts the row's jobs. A job that is not the latest may not write.
        _column("attempt", sa.Integer, 0),
        # The failure follows from the request itself, so trying again is pointless.
        _column("final", sa.Boolean, False),
        _column("created", sa.Double),
        *columns,
    )


def _study_id(**options: bool) -> sa.Column[Any]:
    return sa.Column("study_id", sa.String, sa.ForeignKey("studies.id", ondelete="CASCADE"), **options)  # type: ignore[arg-type]


simulations = _work(
    "simulations",
    _column("settings", Json),
    _column("shape", sa.LargeBinary),  # a packed mask, or a scene
    _column("steps_done", sa.Integer, 0),
    sa.Column("result", Json),
    sa.Index("ix_simulations_created", "created", "id"),  # studies make them by the thousand
)

footprints = sa.Table(
    "footprints",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    _column("created", sa.Double),
    _column("report", Json),
    _column("geometry", sa.LargeBinary),  # WKB
)

flows = sa.Table(
    "flows",
    metadata,
    sa.Column("id", sa.String, sa.ForeignKey("simulations.id", ondelete="CASCADE"), primary_key=True),
    _column("arrays", sa.LargeBinary),
)

studies = _work(
    "studies",
    _column("definition", Json),
    _column("paused", sa.Boolean, False),
    _column("busy", sa.Boolean, False),  # a job is queued or running for it
    _column("wanted", sa.Integer, 0),  # trials that callers of ask are waiting for
    _column("trials", sa.Integer, 0),
    _column("samples", sa.Integer, 0),
    _column("failed", sa.Integer, 0),
    _column("given", sa.Integer, 0),  # samples from elsewhere, which cost no budget
    _column("lost", sa.Integer, 0),
    _column("names", Json),  # of the values recorded so far
    _column("focus", Json),
)

trials = sa.Table(
    "trials",
    metadata,
    _study_id(primary_key=True),
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    _column("design", sa.LargeBinary),
    _column("state", sa.String),  # open, told, lost, or held: its result waits for those of earlier trials
    sa.Column("place", sa.Integer),  # among the study's samples, in the order told
    sa.Column("told", Json),
    sa.Column("reason", sa.Text),
    sa.Column("predicted", Json),
    sa.Column("batch", Json),  # on a batch's first trial: what the strategy knew, for replaying it
    sa.Column("simulation", sa.String),
    sa.Column("lease", sa.String),
    sa.Column("lease_ends", sa.Double),
    sa.Index("ix_trials_place", "study_id", "place", unique=True),
    sa.Index("ix_trials_state", "study_id", "state", "id"),
)

models = _work(
    "models",
    _study_id(index=True),
    _column("bare", sa.Boolean, False),  # fitted for a study's own use
    _column("request", Json),
    sa.Column("result", Json),
)

# Apart from the model, whose row is written several times.
model_rows = sa.Table(
    "model_rows",
    metadata,
    sa.Column("id", sa.String, sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    _column("data", sa.LargeBinary),  # a request's own rows: inputs, then targets, then their noise if it was given
)

judgements = _work(
    "judgements",
    sa.Column("model_id", sa.String, sa.ForeignKey("models.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("result", Json),
    sa.Column("held_out", sa.LargeBinary),  # for each row and target: the mean, and the interval's ends
)

maps = _work(
    "maps",
    _study_id(index=True, nullable=False),
    _column("request", Json),
    _column("samples", sa.Integer),
    sa.Column("result", Json),
)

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

stars = sa.Table(
    "stars",
    metadata,
    _study_id(primary_key=True),
    sa.Column("key", sa.String, primary_key=True),  # a sample's id, or MAP-CELL of a prediction
    _column("created", sa.Double),
)

idempotency_keys = sa.Table(
    "idempotency_keys",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    _column("fingerprint", sa.String),
    sa.Column("target", sa.String, nullable=False, index=True),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    _column("queues", Json),
    _column("beat", sa.Double),
)
