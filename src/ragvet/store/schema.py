"""The tables as they are now. Every change here needs a migration; a test holds the two together.

Users' text is stored inside JSON in text columns, because PostgreSQL takes NUL in neither text nor jsonb.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()
# SQLite numbers rows only in a key of type INTEGER, which there has 64 bits.
_SERIAL = BigInteger().with_variant(Integer, "sqlite")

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

interactions = Table(
    "interactions",
    metadata,
    Column("seq", _SERIAL, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    # `key`, `user` and `session` are hashes. The ids of users and sessions are not kept.
    Column("key", BigInteger, nullable=False),
    Column("user", BigInteger, nullable=False),
    Column("session", BigInteger, nullable=False),
    Column("experiment", Text),
    Column("variant", Text),
    Column("time", Float, nullable=False),
    Column("received", Float, nullable=False),
    Column("error", Boolean),
    Column("words_low", BigInteger, nullable=False),
    Column("words_high", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    sqlite_autoincrement=True,
)

feedback = Table(
    "feedback",
    metadata,
    Column("seq", _SERIAL, primary_key=True),
    Column("key", BigInteger, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("event", BigInteger, nullable=False),
    Column("value", Float, nullable=False),
    Column("time", Float, nullable=False),
    Column("received", Float, nullable=False),
    sqlite_autoincrement=True,
)

segments = Table(
    "segments",
    metadata,
    Column("source", Text, primary_key=True),
    Column("last", BigInteger, primary_key=True),
    Column("received", Float, nullable=False),
    Column("experiments", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

spans = Table(
    "spans",
    metadata,
    Column("trace", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("user", BigInteger),
    Column("received", Float, nullable=False),
    Column("body", Text, nullable=False),
)

experiments = Table(
    "experiments",
    metadata,
    Column("name", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

looks = Table(
    "looks",
    metadata,
    Column("salt", Text, primary_key=True),
    Column("time", Float, primary_key=True),
    Column("body", Text, nullable=False),
)

releases = Table(
    "releases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

release_steps = Table(
    "release_steps",
    metadata,
    Column("name", Text, ForeignKey("releases.name"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("body", Text, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("time", Float, nullable=False),
    Column("due", Float, index=True),
    Column("attempts", Integer, nullable=False),
    Column("outcome", Text),
    Column("body", Text, nullable=False),
)

checks = Table(
    "checks",
    metadata,
    Column("started", Float, primary_key=True),
    Column("ended", Float),
    Column("cases", Integer, nullable=False),
    Column("judged", Integer, nullable=False),
    Column("cost", Float, nullable=False),
    Column("failure", Text),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Column("session_hash", Text, nullable=False),
    Column("created", Float, nullable=False),
    Column("revoked", Float),
)

marks = Table(
    "marks",
    metadata,
    Column("key", Text, primary_key=True),
    Column("time", Float, nullable=False),
    Column("body", Text, nullable=False),
)
