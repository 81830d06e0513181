"""Writing a table of results, in the format that the file's extension names."""

import gzip
import io
from pathlib import Path

import polars as pl

from ragvet.cases.files import extension
from ragvet.errors import InputError

_FORMATS = (".jsonl", ".json", ".csv", ".tsv", ".xlsx", ".parquet")


def check_destination(path: Path, *inputs: Path) -> None:
    """Refuse now what would otherwise fail, or destroy an input, after all the work."""
    if extension(path) not in _FORMATS:
        raise InputError(f"{path}: the name must end in one of {', '.join(_FORMATS)}.")
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written, as there is no folder {path.parent}. Create it first.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and would be overwritten. Choose another name.")


def write_table(table: pl.DataFrame, path: Path) -> None:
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
                flat.with_columns(pl.col(pl.String).str.replace(r"^\{=", "'{=")).write_excel(book)
        case suffix:
            # An apostrophe keeps a spreadsheet from running a cell, and the mark makes Excel read UTF-8.
            inert = flat.with_columns(pl.col(pl.String).str.replace(r"^([=+@\t\r]|-.*[^\d.]|-.*\n)", "'$1"))
            needs_mark = inert.select(pl.any_horizontal(pl.col(pl.String).str.contains(r"[^\x00-\x7f]").any())).item()
            inert.write_csv(buffer, separator="," if suffix == ".csv" else "\t", include_bom=bool(needs_mark))
    data = gzip.compress(buffer.getvalue()) if path.suffix.lower() == ".gz" else buffer.getvalue()
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
