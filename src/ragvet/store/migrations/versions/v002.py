"""Traffic, experiments, releases, alerts and tokens."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Integer, LargeBinary, Text

revision = "v002"
down_revision = "v001"
_SERIAL = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "interactions",
        Column("seq", _SERIAL, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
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
    op.create_table(
        "feedback",
        Column("seq", _SERIAL, primary_key=True),
        Column("key", BigInteger, nullable=False, index=True),
        Column("kind", Text, nullable=False),
        Column("event", BigInteger, nullable=False),
        Column("value", Float, nullable=False),
        Column("time", Float, nullable=False),
        Column("received", Float, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "segments",
        Column("source", Text, primary_key=True),
        Column("last", BigInteger, primary_key=True),
        Column("received", Float, nullable=False),
        Column("experiments", Text, nullable=False),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "spans",
        Column("trace", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("user", BigInteger),
        Column("received", Float, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "experiments",
        Column("name", Text, primary_key=True),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "looks",
        Column("salt", Text, primary_key=True),
        Column("time", Float, primary_key=True),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "releases",
        Column("name", Text, primary_key=True),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "release_steps",
        Column("name", Text, ForeignKey("releases.name"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "alerts",
        Column("id", Text, primary_key=True),
        Column("channel", Text, primary_key=True),
        Column("time", Float, nullable=False),
        Column("due", Float, index=True),
        Column("attempts", Integer, nullable=False),
        Column("outcome", Text),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "checks",
        Column("started", Float, primary_key=True),
        Column("ended", Float),
        Column("cases", Integer, nullable=False),
        Column("judged", Integer, nullable=False),
        Column("cost", Float, nullable=False),
        Column("failure", Text),
    )
    op.create_table(
        "tokens",
        Column("name", Text, primary_key=True),
        Column("role", Text, nullable=False),
        Column("hash", Text, nullable=False),
        Column("session_hash", Text, nullable=False),
        Column("created", Float, nullable=False),
        Column("revoked", Float),
    )
    op.create_table(
        "marks",
        Column("key", Text, primary_key=True),
        Column("time", Float, nullable=False),
        Column("body", Text, nullable=False),
    )
