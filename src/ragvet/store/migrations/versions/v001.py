"""The first tables."""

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
        Column("dataset", Text),
        Column("about", Text, nullable=False),
        Column("scores", LargeBinary),
    )
    op.create_table(
        "run_cases",
        Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("case_id", Text, nullable=False),
        Column("body", Text, nullable=False),
        Column("trails", Text, nullable=False),
    )
    op.create_index("run_cases_by_id", "run_cases", ["run_id", "case_id"])
    op.create_table(
        "calls",
        Column("id", Integer, primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id"), index=True),
        Column("finding_key", Text, nullable=False, index=True),
        Column("prompt_tokens", Integer, nullable=False),
        Column("completion_tokens", Integer, nullable=False),
        Column("cost", Float),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "labels",
        Column("id", Text, primary_key=True),
        Column("time", Float, nullable=False),
        Column("position", Integer, nullable=False),
        Column("content", Text, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "draws",
        Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "votes",
        Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
        Column("content", Text, primary_key=True),
        Column("fingerprint", Text, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "calibrators",
        Column("id", Text, primary_key=True),
        Column("fingerprint", Text, nullable=False),
        Column("version", Integer, nullable=False),
        Column("time", Float, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "preferences",
        Column("fingerprint", Text, primary_key=True),
        Column("pair", Text, primary_key=True),
        Column("forward", Text, nullable=False),
        Column("backward", Text, nullable=False),
    )
    op.create_table(
        "datasets",
        Column("name", Text, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("hash", Text, nullable=False),
        Column("created", Float, nullable=False),
        Column("cases", Integer, nullable=False),
        Column("note", Text, nullable=False),
    )
    op.create_table(
        "dataset_cases",
        Column("hash", Text, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("body", Text, nullable=False),
    )
