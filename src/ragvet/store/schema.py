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
    Column("dataset", Text),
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
    Column("trails", Text, nullable=False),
    Index("run_cases_by_id", "run_id", "case_id"),
)

calls = Table(
    "calls",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", Text, ForeignKey("runs.id"), index=True),
    Column("finding_key", Text, nullable=False, index=True),
    Column("prompt_tokens", Integer, nullable=False),
    Column("completion_tokens", Integer, nullable=False),
    Column("cost", Float),
    Column("body", Text, nullable=False),
)

labels = Table(
    "labels",
    metadata,
    Column("id", Text, primary_key=True),
    Column("time", Float, nullable=False),
    Column("position", Integer, nullable=False),
    Column("content", Text, nullable=False),
    Column("body", Text, nullable=False),
)

draws = Table(
    "draws",
    metadata,
    Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

votes = Table(
    "votes",
    metadata,
    Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
    Column("content", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("body", Text, nullable=False),
)

calibrators = Table(
    "calibrators",
    metadata,
    Column("id", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("time", Float, nullable=False),
    Column("body", Text, nullable=False),
)

preferences = Table(
    "preferences",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("pair", Text, primary_key=True),
    Column("forward", Text, nullable=False),
    Column("backward", Text, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("hash", Text, nullable=False),
    Column("created", Float, nullable=False),
    Column("cases", Integer, nullable=False),
    Column("note", Text, nullable=False),
)

dataset_cases = Table(
    "dataset_cases",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("body", Text, nullable=False),
)
