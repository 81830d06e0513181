"""Reading qrels and rankings, in TREC's and BEIR's formats, as tables of query, doc and value."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from ragvet.cases.files import extension, open_bytes, read_text
from ragvet.errors import InputError

Kind = Literal["qrels", "ranking"]
# Reading in blocks keeps only the three columns in memory, never the file.
BLOCK = 2**22
_SHAPES = {"qrels": "'query 0 doc grade'", "ranking": "'query Q0 doc rank score tag'"}
_HEADER = re.compile(rb"(?i)(q|query|topic)[-_]?(id)? .*\b(score|rel|relevance|grade|label)\b")
_SCHEMA = {"query": pl.Categorical, "doc": pl.String, "value": pl.Float64}


def read_values(path: Path, kind: Kind) -> pl.DataFrame:
    """`value` is the grade in qrels and the score in a ranking."""
    if extension(path) == ".json":
        return _read_json(path)
    blocks = _blocks(path)
    first = next(blocks, b"")
    columns, skipped = _layout(path, first, kind)
    frames, line = [], skipped + 1
    for block in chain([first.split(b"\n", skipped)[-1]], blocks):
        frame = _parse(block, columns, f"{path}, line", line, kind)
        line += frame.height
        frames.append(frame.drop_nulls() if frame["query"].has_nulls() else frame)
    table = pl.concat(frames)
    if table.is_empty():
        raise InputError(f"{path} has no rows. Each line should be {_SHAPES[kind]}.")
    return table


def _blocks(path: Path) -> Iterator[bytes]:
    """Whole lines, with one space between fields."""
    with open_bytes(path) as stream:
        block = stream.read(BLOCK)
        if not block[:4096].isascii() or b"\0" in block[:4096]:
            yield _tidy(read_text(path).encode(), extension(path))
            return
        while block:
            yield _tidy(block + stream.readline(), extension(path))
            block = stream.read(BLOCK)


def _tidy(block: bytes, suffix: str) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if suffix == ".csv":
        block = block.translate(bytes.maketrans(b",;", b"  "), b'"')
    if b"\t" in block:
        block = block.replace(b"\t", b" ")
    data = np.frombuffer(block, np.uint8)
    spare = data == ord(" ")
    spare[1:] &= data[:-1] <= ord(" ")
    return data[~spare].tobytes() if spare.any() else block


def _layout(path: Path, block: bytes, kind: Kind) -> tuple[tuple[int, int], int]:
    """Which fields are the doc and the value, and how many lines stand above the first row."""
    lines = block[:65536].split(b"\n")
    header = next((number for number, line in enumerate(lines[:30], 1) if _HEADER.match(line)), 0)
    start = next((n for n in range(header, len(lines)) if lines[n] and not lines[n].startswith(b"#")), None)
    if start is None:
        raise InputError(f"{path} has no rows. Each line should be {_SHAPES[kind]}.")
    fields = len(lines[start].split())
    # Three fields with no header could end in a score or a rank, which sort opposite ways.
    if fields == 3 and (header or kind == "qrels"):
        return (1, 2), start
    if kind == "qrels" and fields == 4:
        return (2, 3), start
    if kind == "ranking" and fields >= 5:
        return (2, 4), start
    raise InputError(
        f"{path}, line {start + 1}: {fields} fields, where the {kind} should have {_SHAPES[kind]}, or three "
        "under the header 'query-id corpus-id score'. The qrels come first, then the ranking."
    )


def _parse(block: bytes, columns: tuple[int, int], where: str, first_line: int, kind: Kind) -> pl.DataFrame:
    """One row for each line. Blank lines and comments give rows of nulls."""
    doc, value = columns
    names = {0: "query", doc: "doc", value: "value"}
    schema = {names.get(i, str(i)): _SCHEMA.get(names.get(i, ""), pl.String) for i in range(value + 1)}
    if b"#" in block:
        block = re.sub(rb"(?m)^#.*", b"", block)
    try:
        frame = pl.read_csv(
            b" ".join(map(str.encode, schema)) + b"\n" + block,
            separator=" ",
            quote_char=None,
            schema_overrides=schema,
            infer_schema=False,
            columns=list(_SCHEMA),
            truncate_ragged_lines=True,
            ignore_errors=True,
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{where} {first_line} or later: {error}. Save the file as UTF-8 text.") from error
    bad = frame["query"].is_not_null() & ~frame["value"].is_finite().fill_null(False)
    if bad.any():
        index = bad.arg_true()[0]
        line = block.split(b"\n")[index].decode(errors="replace")[:80]
        raise InputError(
            f"{where} {first_line + index}, column {value + 1}: '{line}' has no number there. "
            f"Each line should be {_SHAPES[kind]}, with no spaces inside ids."
        )
    return frame


def _read_json(path: Path) -> pl.DataFrame:
    try:
        nested = json.loads(read_text(path))
        rows = [(query, doc, float(value)) for query, docs in nested.items() for doc, value in docs.items()]
        table = pl.DataFrame(rows, schema=_SCHEMA, orient="row")
        if not rows or not table["value"].is_finite().all():
            raise ValueError("a number is missing")
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f'{path} should be JSON like {{"query": {{"doc": 1.5}}}}: {error}.') from error
    return table
