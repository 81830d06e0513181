"""Reading a growing table as a frame.

Fetching a million rows takes seconds, so each full stretch of rows is also kept as a Parquet file, less its text.
Writers hold the exclusive lock, so rows appear in the order of `seq` and none can arrive behind a segment.
"""

import io
from collections.abc import Collection
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select, update

from ragvet.store.database import in_parts
from ragvet.store.schema import segments

ROWS = 20_000
_SEGMENTS_AT_ONCE = 50
_TYPES = {int: pl.Int64, float: pl.Float64, str: pl.String, bool: pl.Boolean}


def newest(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.max(table.c.seq))) or 0


def pack(connection: Connection, table: Table) -> None:
    """Call this in each transaction that adds rows."""
    packed = _last_packed(connection, table)
    if newest(connection, table) - packed >= ROWS:
        frame = _rows(connection, table, table.c.seq > packed)
        names = frame["experiment"].drop_nulls().unique().to_list() if "experiment" in frame else []
        described = {"last": frame["seq"].max(), "received": frame["received"].max()}
        values = described | {"source": table.name, "experiments": f"/{'/'.join(names)}/", "body": _parquet(frame)}
        connection.execute(insert(segments).values(values))


def read(
    connection: Connection, table: Table, since: float = 0, experiment: str | None = None, most: int | None = None
) -> pl.DataFrame:
    """The rows received since then, oldest first. If that is over `most`, only those of `one_in` so many users."""
    own = segments.c.source == table.name
    packed = _last_packed(connection, table)
    query = select(segments.c.last).where(own, segments.c.last <= packed, segments.c.received >= since)
    wanted, tail = pl.col("received") >= since, [table.c.seq > packed, table.c.received >= since]
    if experiment:
        query = query.where(segments.c.experiments.contains(f"/{experiment}/", autoescape=True))
        wanted &= pl.col("experiment") == experiment
        tail.append(table.c.experiment == experiment)
    lasts, frames = connection.scalars(query.order_by("last")).all(), []
    if (one_in := 1 + len(lasts) * ROWS // most if most else 1) > 1:
        wanted &= pl.col("user") % one_in == 0
    for part in in_parts(lasts, _SEGMENTS_AT_ONCE):
        some = select(segments.c.body).where(own, segments.c.last.in_(part))
        frames += pl.collect_all(
            [pl.scan_parquet(body).filter(wanted) for body in connection.scalars(some.order_by("last"))]
        )
    rows = pl.concat([*frames, _rows(connection, table, *tail).filter(wanted)])
    return rows.with_columns(one_in=one_in) if most else rows


def remove(connection: Connection, table: Table, seqs: Collection[int]) -> None:
    doomed = pl.Series(seqs, dtype=pl.Int64).sort()
    if doomed.is_empty():
        return
    for part in in_parts(doomed):
        connection.execute(delete(table).where(table.c.seq.in_(part)))
    own = segments.c.source == table.name
    for last in connection.scalars(
        select(segments.c.last).where(own, segments.c.last >= doomed[0]).order_by("last")
    ).all():
        this = own & (segments.c.last == last)
        frame = pl.read_parquet(connection.execute(select(segments.c.body).where(this)).scalar_one())
        if (kept := frame.filter(~pl.col("seq").is_in(doomed.implode()))).is_empty():
            connection.execute(delete(segments).where(this))
        elif kept.height < frame.height:
            connection.execute(update(segments).where(this).values(body=_parquet(kept)))
        if last >= doomed[-1]:
            break


def _last_packed(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.max(segments.c.last)).where(segments.c.source == table.name)) or 0


def _rows(connection: Connection, table: Table, *where: ColumnElement[Any]) -> pl.DataFrame:
    columns = [column for column in table.columns if column.name not in ("id", "body")]
    rows = connection.execute(select(*columns).where(*where).order_by(table.c.seq)).all()
    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    return pl.DataFrame(
        [pl.Series(c.name, v, _TYPES[c.type.python_type]) for c, v in zip(columns, values, strict=True)]
    )


def _parquet(frame: pl.DataFrame) -> bytes:
    body = io.BytesIO()
    frame.write_parquet(body, compression="lz4")
    return body.getvalue()
