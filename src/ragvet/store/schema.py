"""The tables as they are now. Every change here needs a migration; a test holds the two together.

Users' text is stored inside JSON in text columns, because PostgreSQL takes NUL in neither text nor jsonb.
"""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()

findings = Table(
    "findings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, unique=True),
    Column("identity", Text, nullable=False),
    Column("started", Float, nullable=False),
    Column("cases", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("about", Text, nullable=False),
    # One Parquet file with a row for each case: a cache that the cases and their findings can rebuild.
    Column("scores", LargeBinary),
)

run_cases = Table(
    "run_cases",
    metadata,
    Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("case_id", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("trail", Text, nullable=False),
    Index("run_cases_by_id", "run_id", "case_id"),
)
