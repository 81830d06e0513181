"""Rows from any file or frame that users bring, each with the place where it stands."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import from_json

from ragvet.cases.cells import native
from ragvet.cases.files import MAX_ROW, extension, open_text, read_bytes, read_lines, read_text
from ragvet.errors import InputError

Row = tuple[int, Mapping[str, Any]]
Grid = Iterable[Sequence[Any]]
HEADER_WITHIN = 30
_PEEK = 2**20


@dataclass
class Table:
    """Rows are numbered as their editor shows them. `notes` names whatever was passed over.

    `frame` gives the same rows as columns, where the file has them so, for readers that can skip the rows.
    """

    name: str
    rows: Iterable[Row]
    notes: list[str] = field(default_factory=list)
    frame: pl.LazyFrame | None = None

    def filled_rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """The rows that hold anything, with plain Python values."""
        for number, raw in self.rows:
            row = {name: native(value) for name, value in raw.items()}
            if any(value.strip() if isinstance(value, str) else value is not None for value in row.values()):
                yield number, row


def read_table(source: object, is_column: Callable[[str], bool]) -> Table:
    """`is_column` recognises column names, so that the header can be found under a title."""
    if not isinstance(source, str | PathLike):
        return Table("the input", _records("the input", source))
    path = Path(source)
    match extension(path):
        case ".jsonl" | ".ndjson" | ".json":
            return Table(str(path), _json_rows(path))
        case ".csv" | ".tsv" | ".txt":
            return Table(str(path), _delimited_rows(path, is_column))
        case ".xlsx" | ".xlsm" | ".xls":
            return _workbook(path, is_column)
        case ".parquet":
            # Only a plain file can be read in parts.
            frame = pl.scan_parquet(
                path if path.suffix == ".parquet" and path.is_file() else read_bytes(path), glob=False
            )
            return Table(str(path), _parquet_rows(path, frame), frame=frame)
    raise InputError(f"{path}: the name must end in .jsonl, .json, .csv, .tsv, .xlsx or .parquet (or that and .gz).")


def _records(name: str, data: Any) -> Iterator[Row]:
    if isinstance(data, pl.LazyFrame):
        data = (row for batch in data.collect_batches(chunk_size=2000) for row in batch.iter_rows(named=True))
    elif isinstance(data, pl.DataFrame):
        data = data.iter_rows(named=True)
    elif hasattr(data, "iterrows"):
        data = (data.reset_index() if data.index.name not in (None, *data.columns) else data).to_dict("records")
    elif isinstance(data, Mapping):
        data = _from_mapping(data)
    elif not isinstance(data, Iterable):
        raise InputError(f"{name} is a {type(data).__name__}. Give a path, a data frame or a list of dicts.")
    for number, record in enumerate(data, 1):
        yield number, _as_row(name, number, record)


def _as_row(name: str, number: int, record: object) -> Mapping[str, Any]:
    if not isinstance(record, Mapping):
        raise InputError(f'{name}, row {number}: found {type(record).__name__}. Each row is like {{"question": …}}.')
    return record


def _from_mapping(data: Mapping[str, Any]) -> Iterable[object]:
    """Rows under a key such as "results", columns by name as pandas and datasets write them, or one row."""
    for key in ("results", "data", "cases", "rows", "samples", "records", "items", "test_cases"):
        if isinstance(rows := data.get(key), list):
            if isinstance(names := data.get("columns"), list):
                return [dict(zip(names, row, strict=False)) for row in rows]
            return rows
    columns = list(data.values())
    if all(isinstance(column, Mapping) for column in columns):
        indices = dict.fromkeys(index for column in columns for index in column)
        return [{name: column.get(index) for name, column in data.items()} for index in indices]
    if all(isinstance(column, list) for column in columns) and len(set(map(len, columns))) == 1:
        return [dict(zip(data, row, strict=True)) for row in zip(*columns, strict=True)]
    return [data]


def _parquet_rows(path: Path, frame: pl.LazyFrame) -> Iterator[Row]:
    try:
        yield from _records(str(path), frame)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}). Export it again.") from error


def _json_rows(path: Path) -> Iterator[Row]:
    with open_text(path) as stream:
        first, _, rest = stream.read(_PEEK).lstrip().replace("\r", "\n").partition("\n")
    first = first.rstrip()
    has_rows = first.startswith("{") and first.endswith("}")
    if not (has_rows and rest.lstrip().startswith("{")):  # It may be one document, whatever its name says.
        try:
            document = from_json(read_text(path))
        except ValueError as error:
            if isinstance(error, InputError):
                raise
            if extension(path) == ".json" and not has_rows:
                raise InputError(f"{path} is not valid JSON: {error}. Mend it there.") from error
        else:
            yield from _records(str(path), document)
            return
    for number, line in enumerate(read_lines(path), 1):
        if line := line.strip().removeprefix("\ufeff"):
            try:
                record = from_json(line)
            except ValueError as error:
                problem = re.sub(r"line \d+ column", "character", str(error))
                raise InputError(f"{path}, row {number}: {problem}. Each line holds one JSON object.") from error
            yield number, _as_row(str(path), number, record)


def _delimited_rows(path: Path, is_column: Callable[[str], bool]) -> Iterator[Row]:
    with open_text(path) as stream:
        start = stream.read(100_000)
    csv.field_size_limit(MAX_ROW)

    def top(separator: str) -> Grid:
        return csv.reader(io.StringIO(start, newline=""), delimiter=separator, skipinitialspace=True)

    separator = max(",;\t|", key=lambda separator: _find_header(top(separator), is_column)[0])
    _, header = _find_header(top(separator), is_column)
    grid = csv.reader(read_lines(path), delimiter=separator, skipinitialspace=True, strict=True)
    number = header
    try:
        for number, row in _grid_rows(str(path), grid, header):
            yield number, row
    except csv.Error as error:
        raise InputError(
            f"{path}, row {max(number, header + 1) + 1}: a quoted cell does not end properly ({error}). "
            'Put the whole cell in quotes, and write each quote inside it as "".'
        ) from error


def _workbook(path: Path, is_column: Callable[[str], bool]) -> Table:
    import fastexcel

    try:
        book = fastexcel.read_excel(read_bytes(path))
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars().rows()
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path} is not a readable workbook. Save it again as .xlsx, with no password.") from error
    headers = {name: _find_header(grid, is_column) for name, grid in sheets.items()}
    chosen = max(sheets, key=lambda name: headers[name][0][0])
    others = [name for name, grid in sheets.items() if name != chosen and grid]
    notes = [f"Read the sheet '{chosen}' and not: {', '.join(others)}."] if others else []
    return Table(str(path), _grid_rows(str(path), sheets[chosen], headers[chosen][1]), notes)


def _find_header(grid: Grid, is_column: Callable[[str], bool]) -> tuple[tuple[int, int], int]:
    """The likeliest header's merit (known names, then all names) and its index."""
    merits = [
        (known := sum(is_column(cell) for cell in cells if cell), 0 if known > 1 else sum(map(bool, cells)))
        for cells in islice(grid, HEADER_WITHIN)
    ] or [(0, 0)]
    return max(merits), merits.index(max(merits))


def _grid_rows(name: str, grid: Grid, header_at: int) -> Iterator[Row]:
    rows = islice(enumerate(grid, 1), header_at, None)
    _, header = next(rows, (0, ()))
    names = [(cell or "").strip() or f"column {index}" for index, cell in enumerate(header, 1)]
    if repeated := [column for index, column in enumerate(names) if column in names[:index]]:
        raise InputError(f"{name}, row {header_at + 1}: two columns are named '{repeated[0]}'. Rename one.")
    for number, cells in rows:
        if any(cell.strip() for cell in cells[len(names) :]):
            raise InputError(
                f"{name}, row {number}: {len(cells)} cells under {len(names)} column names. "
                "Put quotes around text that holds the separator."
            )
        # Files joined end to end repeat their header, and one pasted from a chat ends with a fence.
        if cells != header and list(cells) != ["```"]:
            yield (
                number,
                dict.fromkeys(names) | {n: cell or None for n, cell in zip(names, cells, strict=False)},
            )
