"""Findings, runs and their cases."""

from alembic import op
from sqlalchemy import Column, Float, ForeignKey, Integer, LargeBinary, Text

revision = "v001"
down_revision = None


def upgrade() -> None:
    op.create_table("findings", Column("key", Text, primary_key=True), Column("body", Text, nullable=False))
    op.create_table(
        "runs",
        Column("id", Text, primary_key=True),
        Column("name", Text, unique=True),
        Column("identity", Text, nullable=False),
        Column("started", Float, nullable=False),
        Column("cases", Integer, nullable=False),
        Column("status", Text, nullable=False),
        Column("about", Text, nullable=False),
        Column("scores", LargeBinary),
    )
    op.create_table(
        "run_cases",
        Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("case_id", Text, nullable=False),
        Column("body", Text, nullable=False),
        Column("trail", Text, nullable=False),
    )
    op.create_index("run_cases_by_id", "run_cases", ["run_id", "case_id"])
