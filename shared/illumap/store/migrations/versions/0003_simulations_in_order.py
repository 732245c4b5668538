"""An index by which simulations are listed."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_index("ix_simulations_created", "simulations", ["created", "id"])
