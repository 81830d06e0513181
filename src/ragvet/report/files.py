"""Writing a table of results, in the format that the file's extension names."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import to_json, to_jsonable_python

from ragvet.cases.case import Case
from ragvet.cases.files import extension, write_bytes
from ragvet.errors import InputError

HTML = (".html", ".htm")
_FORMATS = (".jsonl", ".json", ".csv", ".tsv", ".xlsx", ".parquet")


def check_destination(path: Path, *inputs: Path, formats: Sequence[str] = _FORMATS) -> None:
    """Refuse now what would otherwise fail, or destroy an input, after all the work."""
    if extension(path) not in formats:
        raise InputError(f"{path}: the name must end in one of {', '.join(formats)}.")
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written, as there is no folder {path.parent}. Create it first.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and would be overwritten. Choose another name.")


def write_table(table: pl.DataFrame, path: Path, widths: Mapping[str, int] = {}) -> None:
    """`widths` are in pixels, for the columns of a workbook that hold long text."""
    check_destination(path)
    buffer = io.BytesIO()
    flat = table.with_columns(pl.col(pl.List(pl.String)).list.join(", "))
    match extension(path):
        case ".jsonl":
            table.write_ndjson(buffer)
        case ".json":
            table.write_json(buffer)
        case ".parquet":
            table.write_parquet(buffer)
        case ".xlsx":
            from xlsxwriter import Workbook

            with Workbook(buffer, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
                # Braces mark an array formula whatever the options say.
                inert = flat.with_columns(pl.col(pl.String).str.replace(r"^\{=", "'{="))
                shown: dict[Any, Any] = {name: width for name, width in widths.items() if name in table}
                wrapped: dict[Any, Any] = {name: {"text_wrap": True, "valign": "top"} for name in shown}
                inert.write_excel(book, column_widths=shown, column_formats=wrapped, freeze_panes=(1, 1))
        case suffix:
            # An apostrophe keeps a spreadsheet from running a cell, and the mark makes Excel read UTF-8.
            inert = flat.with_columns(pl.col(pl.String).str.replace(r"^([=+@\t\r]|-.*[^\d.]|-.*\n)", "'$1"))
            needs_mark = inert.select(pl.any_horizontal(pl.col(pl.String).str.contains(r"[^\x00-\x7f]").any())).item()
            inert.write_csv(buffer, separator="," if suffix == ".csv" else "\t", include_bom=bool(needs_mark))
    write_bytes(path, buffer.getvalue())


def write_cases(cases: Sequence[Case], path: Path) -> None:
    """With the column names that ragvet reads. Formats without nesting get lists and dicts as JSON."""
    rows = [
        {
            name: value
            for name, value in (row.pop("metadata") | row).items()
            if value not in (None, [], {}) or (name == "contexts" and value == [])
        }
        for row in to_jsonable_python(cases)
    ]
    check_destination(path)
    if extension(path) in (".jsonl", ".json"):
        write_bytes(
            path, to_json(rows) if extension(path) == ".json" else b"".join(to_json(row) + b"\n" for row in rows)
        )
        return
    flat = [
        {name: value if isinstance(value, str) else to_json(value).decode() for name, value in row.items()}
        for row in rows
    ]
    write_table(pl.DataFrame(flat, schema={name: pl.String for row in flat for name in row}), path)
