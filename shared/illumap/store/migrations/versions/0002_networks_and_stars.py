"""Tables for networks and stars."""

from alembic import op

from illumap.store import new_sampling, new_studio, new_training, tables  # noqa: F401

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    tables.metadata.create_all(op.get_bind())
