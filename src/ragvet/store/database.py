"""Opening the database, bringing its tables up to date, and running transactions on it."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self, TypeVar

from sqlalchemy import URL, Connection, Insert, Table, create_engine, event, exc, inspect, make_url, text

from ragvet.errors import StoreError
from ragvet.store.schema import metadata

T = TypeVar("T")
MIGRATIONS = Path(__file__).parent / "migrations"
_VERSIONS = sorted(path.stem for path in (MIGRATIONS / "versions").glob("v*.py"))
LOCK_SECONDS = 60
_LOCK = 0x72616776  # Any number that other programs' advisory locks are unlikely to use.


class Database:
    """`durable` makes SQLite wait for the disk at each commit, so that a commit also survives a loss of power."""

    def __init__(self, url: str, *, durable: bool = False) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._open = threading.local()
        self._holders: list[None] = []
        waits = {"timeout": LOCK_SECONDS} if self.is_sqlite else {"connect_timeout": 10}
        try:
            self._engine = create_engine(
                self.url, connect_args=waits, hide_parameters=True, pool_pre_ping=not self.is_sqlite
            )
        except ImportError as error:
            raise StoreError("PostgreSQL needs its driver. Install ragvet with the postgres extra.") from error
        if self.is_sqlite:
            event.listen(self._engine, "connect", partial(_prepare_sqlite, durable))
        self._migrate()

    def __enter__(self) -> Self:
        self._holders.append(None)
        return self

    def __exit__(self, *_: object) -> None:
        self._holders.pop()
        if not self._holders:
            self._engine.dispose()

    def __str__(self) -> str:
        return self.url.set(query={}).render_as_string(hide_password=True)

    @contextmanager
    def transaction(self, *, exclusive: bool = False) -> Iterator[Connection]:
        """An exclusive transaction waits for any other, so that what it reads still holds when it writes.

        One that is begun inside another, on the same thread, is part of it. That makes several queries one step.
        """
        if outer := getattr(self._open, "connection", None):
            yield outer
            return
        try:
            with self._engine.begin() as connection:
                if exclusive:
                    lock = "BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({_LOCK})"
                    connection.execute(text(lock))
                self._open.connection = connection
                try:
                    yield connection
                finally:
                    self._open.connection = None
        except exc.TimeoutError as error:
            raise StoreError(f"The database at {self} is too busy. Try again.") from error
        except exc.DBAPIError as error:
            reason = str(error.orig).strip().splitlines()[0]
            raise StoreError(
                f"The database at {self} failed: {reason}. Check RAGVET_DB, the server and the free disk space. "
                "What was saved before is kept."
            ) from error

    def insert_new(self, table: Table) -> Insert:
        """An insert that passes over rows whose key is already there."""
        if self.is_sqlite:
            return table.insert().prefix_with("OR IGNORE")
        from sqlalchemy.dialects.postgresql import insert

        return insert(table).on_conflict_do_nothing()

    def shred(self) -> None:
        """Deleted text lingers in SQLite's write-ahead log until that is emptied."""
        if self.is_sqlite:
            with self.transaction() as connection:
                connection.execute(text("PRAGMA wal_checkpoint(TRUNCATE)"))

    def _migrate(self) -> None:
        with self.transaction() as connection:
            versioned = inspect(connection).has_table("ragvet_version")
            version = connection.scalar(text("SELECT version_num FROM ragvet_version")) if versioned else None
        if version == _VERSIONS[-1]:
            return
        if version is not None and version not in _VERSIONS:
            raise StoreError(f"The database at {self} was written by a newer ragvet. Upgrade ragvet to open it.")

        with self.transaction(exclusive=True) as connection:
            if inspect(connection).has_table("ragvet_version"):
                upgrade(connection)
            else:  # An empty store needs no history, and Alembic is slow to import.
                metadata.create_all(connection, checkfirst=False)
                connection.execute(text("CREATE TABLE ragvet_version (version_num VARCHAR(32) PRIMARY KEY)"))
                connection.execute(text("INSERT INTO ragvet_version VALUES (:newest)"), {"newest": _VERSIONS[-1]})


def in_parts(values: Iterable[T], size: int = 10_000) -> Iterator[list[T]]:
    """Lists short enough for one IN clause."""
    remaining = iter(values)
    while part := list(islice(remaining, size)):
        yield part


def upgrade(connection: Connection, version: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, version)


def _parse(written: str) -> URL:
    cure = "Set RAGVET_DB to sqlite:///path/to/file.db or postgresql://user:password@host/database."
    try:
        url = make_url(written)
    except (exc.ArgumentError, ValueError):
        raise StoreError(f"The database URL cannot be read. {cure}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise StoreError(f"ragvet stores its work in a SQLite file or in PostgreSQL. {cure}")
    path = Path(url.database or "").expanduser().resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.parent.name == ".ragvet" and not path.exists():
            # The store holds users' questions and passages, which must not be committed by accident.
            (path.parent / ".gitignore").write_text("*\n")
    except OSError as error:
        raise StoreError(f"{path.parent} cannot be written: {error.strerror}. {cure}") from error
    return url.set(drivername="sqlite", database=str(path))


def _prepare_sqlite(durable: bool, connection: sqlite3.Connection, _: object) -> None:
    # With a write-ahead log, a commit survives the death of the process without waiting for the disk.
    # Two processes may race to switch a new file to it; the loser's connection follows the winner's mode.
    with suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA journal_mode = WAL")
    connection.executescript(
        f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
    )
