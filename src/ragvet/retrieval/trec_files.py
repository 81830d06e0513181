"""Reading qrels and rankings, in TREC's and BEIR's formats, as tables of query, doc and value."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from ragvet.cases.files import extension, open_bytes, read_text
from ragvet.errors import InputError

Kind = Literal["qrels", "ranking"]
# Reading in blocks keeps only the three columns in memory, never the file.
BLOCK = 2**22
_SHAPES = {"qrels": "'query 0 doc grade'", "ranking": "'query Q0 doc rank score tag'"}
_HEADINGS = [
    rb"q|qid|query.?(id)?|topic",
    rb"(corpus|doc|document|passage|p).?(id|no)?",
    rb"score|rel|relevance|grade|label",
]
_SCHEMA = {"query": pl.Categorical, "doc": pl.String, "value": pl.Float64}
_PAIR = (pl.col("doc").hash() + pl.col("query").to_physical().cast(pl.UInt64) * 0x9E3779B97F4A7C15).alias("pair")
_BAD = pl.any_horizontal(pl.col(*_SCHEMA).is_not_null()) & ~(
    pl.col("value").is_finite() & pl.col("doc").is_not_null() & pl.col("query").is_not_null()
).fill_null(False)
_THREADS = min(pl.thread_pool_size(), 4)


class _Layout(NamedTuple):
    """`fields` are the positions of query, doc and value. A `punctuated` file has commas, semicolons or quotes."""

    fields: list[int]
    lines_above: int
    punctuated: bool


def read_values(path: Path, kind: Kind) -> pl.DataFrame:
    """`value` is the grade in qrels and the score in a ranking. `pair` is a 64-bit hash of query and doc."""
    if extension(path) == ".json":
        return _read_json(path)
    blocks = _blocks(path)
    first = next(blocks, b"")
    layout = _layout(path, first, kind)
    skipped = layout.lines_above
    blocks = chain([b"".join(first.splitlines(keepends=True)[skipped:]) if skipped else first], blocks)
    frames, line = [], skipped + 1
    for block, frame in _in_parallel(partial(_parse, path, layout), blocks):
        if frame["bad"].any():
            index = frame["bad"].arg_true()[0]
            text = _tidy(block, layout.punctuated).split(b"\n")[index].decode(errors="replace")[:80]
            raise InputError(
                f"{path}, line {line + index}, column {layout.fields[2] + 1}: '{text}' has no number there. "
                f"Each line should be {_SHAPES[kind]}, with no spaces inside ids."
            )
        line += frame.height
        frames.append(frame.drop_nulls() if frame["query"].has_nulls() else frame)
    if (table := pl.concat(frames).drop("bad")).is_empty():
        raise InputError(f"{path} has no rows. Each line should be {_SHAPES[kind]}.")
    return table


def _in_parallel(
    parse: Callable[[bytes], pl.DataFrame], blocks: Iterator[bytes]
) -> Iterator[tuple[bytes, pl.DataFrame]]:
    """Unlike `Executor.map`, this reads only a few blocks ahead."""
    pending: deque[tuple[bytes, Future[pl.DataFrame]]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for block in blocks:
            pending.append((block, pool.submit(parse, block)))
            if len(pending) > _THREADS:
                oldest, parsed = pending.popleft()
                yield oldest, parsed.result()
        yield from ((block, parsed.result()) for block, parsed in pending)


def _blocks(path: Path) -> Iterator[bytes]:
    """Whole lines of UTF-8."""
    with open_bytes(path) as stream:
        block = stream.read(BLOCK)
        if not block[:4096].isascii() or b"\0" in block[:4096]:
            yield read_text(path).replace("\xa0", " ").encode()
            return
        while block:
            yield block + stream.readline()
            block = stream.read(BLOCK)


def _tidy(block: bytes, punctuated: bool) -> bytes:
    """The same lines, with one space between fields."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if punctuated:
        block = block.translate(bytes.maketrans(b",;", b"  "), b'"')
    if b"\t" in block:
        block = block.replace(b"\t", b" ")
    data = np.frombuffer(block, np.uint8)
    spare = data == ord(" ")
    spare[1:] &= data[:-1] <= ord(" ")
    return data[~spare].tobytes() if spare.any() else block


def _layout(path: Path, block: bytes, kind: Kind) -> _Layout:
    lines = block[:65536].splitlines()
    rows = [number for number, line in enumerate(lines) if line.strip() and not line.startswith(b"#")]
    for number in rows[:30]:
        names = _tidy(lines[number], punctuated=True).lower().split()
        found = [[at for at, name in enumerate(names) if re.fullmatch(heading, name)] for heading in _HEADINGS]
        if all(found):
            return _Layout([at[0] for at in found], number + 1, bool(re.search(rb'[,;"]', lines[number])))
    if not rows:
        return _Layout([0, 1, 2], 0, False)
    start, punctuated = rows[0], extension(path) == ".csv"
    fields = len(_tidy(lines[start], punctuated).split())
    # A ranking of three fields with no header could end in a score or a rank, which sort opposite ways.
    if kind == "qrels" and fields in (3, 4):
        return _Layout([0, fields - 2, fields - 1], 0, punctuated)
    if kind == "ranking" and fields >= 5:
        return _Layout([0, 2, 4], 0, punctuated)
    raise InputError(
        f"{path}, line {start + 1}: {fields} fields, where the {kind} should have {_SHAPES[kind]}, or three "
        "under the header 'query-id corpus-id score'. The qrels come first, then the ranking."
    )


def _parse(path: Path, layout: _Layout, block: bytes) -> pl.DataFrame:
    """One row for each line. Blank lines and comments give rows of nulls."""
    names = dict(zip(layout.fields, _SCHEMA, strict=True))
    schema = {names.get(i, str(i)): _SCHEMA.get(names.get(i, ""), pl.String) for i in range(max(names) + 1)}
    block = _tidy(block, layout.punctuated)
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
        raise InputError(f"{path} cannot be read: {error}. Save it as UTF-8 text.") from error
    return frame.select(*_SCHEMA, _PAIR, bad=_BAD)


def _read_json(path: Path) -> pl.DataFrame:
    try:
        nested = json.loads(read_text(path))
        rows = [(query, doc, float(value)) for query, docs in nested.items() for doc, value in docs.items()]
        table = pl.DataFrame(rows, schema=_SCHEMA, orient="row")
        if not rows or not table["value"].is_finite().all():
            raise ValueError("a number is missing")
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f'{path} should be JSON like {{"query": {{"doc": 1.5}}}}: {error}.') from error
    return table.with_columns(_PAIR)
