"""Analysing anybody's experiment from a file, with a row for each interaction or user."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from ragvet.cases import cells
from ragvet.cases.columns import Columns, plain_name
from ragvet.cases.tables import Table, read_table
from ragvet.errors import InputError
from ragvet.online import events
from ragvet.online.analysis import Analysis
from ragvet.online.experiments import MOST_VARIANTS, check_shares
from ragvet.online.rephrasing import word_bits
from ragvet.online.signals import MOST_OWN, OWN, SIGNALS, with_signals
from ragvet.report.experiment import ExperimentResult

_CONTROLS = ("control", "baseline", "대조군")
OUTCOMES = {plain_name(name): name for name in (*SIGNALS, "stage", "weight")}
_ROW = "\0row"


def analyze_file(path: Path, control: str | None, shares: Mapping[str, float], window: float) -> ExperimentResult:
    """Without `shares`, a file with one stage is checked against an even split, and one with several is not checked."""
    columns = Columns({})
    table = read_table(path, lambda name: columns.knows(name) or bool(events.field_of(name)))
    sheet = _Sheet(table, columns)
    rows = sheet.rows(window)
    seen = sorted(rows["variant"].drop_nulls().unique())
    if not 2 <= len(seen) <= MOST_VARIANTS or (control or seen[0]).casefold() not in seen:
        raise InputError(
            f"{path} must hold 2 to {MOST_VARIANTS} variants, the control among them. It has: {', '.join(seen[:20])}."
        )
    first = control.casefold() if control else next((name for name in seen if name in _CONTROLS), seen[0])
    planned = check_shares({name.casefold(): share for name, share in shares.items()} or dict.fromkeys(seen, 1.0))
    if planned.keys() != set(seen):
        raise InputError(f"Give a share for each of: {', '.join(seen)}.")
    ramped = rows["stage"].n_unique() > 1
    analysis = Analysis(rows, sorted(seen, key=lambda name: name != first), [] if ramped else [planned])
    result = analysis.result(path.name, {}, running=False)
    result.notes.extend([*table.notes, *sheet.notes])
    if ramped:
        result.notes.append("The file does not say what shares each stage had, so the split is not checked.")
    return result


class _Sheet:
    """A table's cells as text. Each distinct value in a column is read once, since few are distinct."""

    def __init__(self, table: Table, columns: Columns) -> None:
        self._name, self.notes = table.name, list[str]()
        self._frame = _as_text(table)
        if self._frame.is_empty():
            raise InputError(
                f"{table.name} holds no rows. It needs one for each interaction or user, with its variant."
            )
        names = dict.fromkeys(name for name in self._frame.columns if name != _ROW)
        try:
            self._fields = dict(columns.match(tuple(names)))
        except ValueError as error:
            raise InputError(f"{table.name}: {error}") from error
        self._fields |= {f: n for n in reversed(names) if (f := events.field_of(n) or OUTCOMES.get(plain_name(n)))}
        if "variant" not in self._fields:
            raise InputError(f"{table.name} has no column named variant. Its columns are: {', '.join(names)[:300]}.")
        self._others = [
            name for name in names if name not in self._fields.values() or name == self._fields.get("latency_ms")
        ]

    def rows(self, window: float) -> pl.DataFrame:
        if self._read("experiment", cells.identifier, pl.String).drop_nulls().n_unique() > 1:
            raise InputError(f"{self._name} holds several experiments. Export each to a file of its own.")
        place = pl.int_range(self._frame.height, eager=True)
        users = self._read("user_id" if "user_id" in self._fields else "id", cells.identifier, pl.String)
        if "user_id" not in self._fields or users.has_nulls():
            self.notes.append("Rows with no user_id are each taken for a different user.")
        asked = self._read("question", word_bits, pl.List(pl.Int64))
        rows = pl.DataFrame(
            {
                "seq": place,
                "user": users.rank("dense").cast(pl.Int64).fill_null(-1 - place),
                "session": self._read("session_id", cells.identifier, pl.String).fill_null(""),
                "variant": self._read("variant", lambda value: cells.identifier(value).casefold(), pl.String),
                "stage": (self._read("stage", cells.identifier, pl.String).fill_null("").rank("dense") - 1).cast(
                    pl.Int64
                ),
                "time": self._read("time", events.READERS["time"]).fill_null(place * 2.0 * window),
                "thumbs": self._read("thumbs", lambda value: float(cells.thumbs(value) == "up")),
                "handoff": self._read("handoff", _amount),
                "error": self._read(
                    "error", lambda value: cells.error(cells.identifier(value)) is not None, pl.Boolean
                ),
                "words_low": asked.list.first().fill_null(0),
                "words_high": asked.list.last().fill_null(0),
            }
        )
        rows = with_signals(rows, window).sort("seq").with_columns(early=False, weight=self._read("weight", _amount))
        needs = {"satisfaction": "thumbs", "negative_feedback": "thumbs", "feedback": "thumbs", "follow_up": "time"}
        needs |= {"rephrase": "time question", "new_topic": "time question", "handoff": "handoff", "error": "error"}
        rows = rows.drop(name for name, fields in needs.items() if not set(fields.split()) <= self._fields.keys())
        given = {
            name: self._read(name, _share)
            for name in SIGNALS
            if name in self._fields and name not in ("handoff", "error")
        }
        rows = rows.with_columns(**given).with_columns(**self._own_metrics())
        if "quality" in rows:
            rows = rows.with_columns(
                weight=pl.when(pl.col("quality").is_not_null()).then(pl.col("weight").fill_null(1))
            )
        return rows

    def _own_metrics(self) -> dict[str, pl.Series]:
        """Any other column of numbers, or of yes and no. One that is mostly numbers must be so throughout."""
        own: dict[str, pl.Series] = {}
        for column in self._others:
            sample = [value for value in self._frame[column].drop_nulls().head(100) if not cells.is_nothing(value)]
            if 2 * sum(map(_is_amount, sample)) > len(sample) and len(own) < MOST_OWN:
                self._fields[OWN + column] = column
                own[OWN + column.strip().casefold()] = self._read(OWN + column, _amount)
            else:
                self.notes.append(f"The column '{column}' is not used.")
        return own

    def _read(self, field: str, reader: Callable[[Any], Any], kind: Any = pl.Float64) -> pl.Series:
        if not (column := self._fields.get(field)):
            return pl.repeat(None, self._frame.height, dtype=kind, eager=True)
        firsts = self._frame.select(column, _ROW).drop_nulls().unique(column, keep="first", maintain_order=True)
        read = [cells.read_filled(reader, value, f"{self._name}, row {n}", column) for value, n in firsts.iter_rows()]
        known = firsts.select(column).with_columns(pl.Series(_ROW, read, kind))
        return self._frame.select(column).join(known, column, "left", maintain_order="left")[_ROW]


def _as_text(table: Table) -> pl.DataFrame:
    if table.frame is not None:
        with suppress(pl.exceptions.PolarsError, OSError):  # Then the rows are read, and say what is wrong.
            return table.frame.cast(pl.String).with_row_index(_ROW, 1).collect()
    rows, frames = table.filled_rows(), [pl.DataFrame(schema={_ROW: pl.Int64})]
    while batch := list(islice(rows, 20_000)):
        names = dict.fromkeys(name for _, row in batch for name in row)
        texts = {str(n): [None if (v := row.get(n)) is None else str(v) for _, row in batch] for n in names}
        numbers = pl.Series(_ROW, [number for number, _ in batch])
        frames.append(pl.DataFrame(texts, dict.fromkeys(texts, pl.String)).with_columns(numbers))
    return pl.concat(frames, how="diagonal")


def _amount(value: str) -> float:
    with suppress(ValueError):
        return float(cells.flag(value))
    return events.number(value)


def _share(value: str) -> float:
    if not 0 <= (found := _amount(value)) <= 1:
        raise ValueError(f"expected 0 or 1, found {found:g}. ragvet uses this name itself: rename the column.")
    return found


def _is_amount(value: str) -> bool:
    with suppress(ValueError):
        _amount(value)
        return True
    return False
