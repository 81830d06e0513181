"""The options and the printing that commands share."""

import json
import shlex
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ragvet.errors import InputError

if TYPE_CHECKING:
    from ragvet.evaluation.run import Run
    from ragvet.report.screen import Printable
    from ragvet.store.database import Database

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout and nothing else.")]
RunName = Annotated[str, typer.Argument(help="A run's name, its id, or a file from `export`.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write a row for each case: .csv, .tsv, .xlsx, .jsonl, .json or .parquet."),
]
Judges = Annotated[
    list[str] | None,
    typer.Option(metavar="J", help="local (the default), openai:MODEL, or a name from ragvet.toml. Repeatable."),
]
Renames = Annotated[
    list[str] | None, typer.Option(metavar="FIELD=NAME", help="A field's name in the file. Repeatable.")
]


def parse_pairs(option: str, pairs: Sequence[str] | None) -> dict[str, str]:
    parsed = {key.strip(): value for key, _, value in (pair.partition("=") for pair in pairs or ())}
    if not all(parsed.values()):
        raise InputError(f"{option} takes a name, an equals sign and a value, such as answer=bot_reply.")
    return parsed


def open_store() -> "Database":
    from ragvet.settings import load_settings
    from ragvet.store.database import Database

    return Database(load_settings().db)


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def say(text: str, *, stderr: bool = False) -> None:
    from ragvet.report.screen import safe

    typer.echo(safe(text).plain, err=stderr)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def present(result: "Printable", as_json: bool) -> None:
    from ragvet.report.screen import show

    if as_json:
        print_json(result.to_dict())
    else:
        show(result)


def print_rows(rows: Sequence[Mapping[str, object]], as_json: bool, if_empty: str) -> None:
    from ragvet.report.screen import grid, safe, show

    if as_json:
        print_json(rows)
    elif rows:
        table = grid(*map(str.capitalize, rows[0]))
        for row in rows:
            table.add_row(*(safe(str(value or "-")) for value in row.values()))
        show(table)
    else:
        say(if_empty)


def print_run(run: "Run", as_json: bool) -> None:
    from rich.console import Group
    from rich.text import Text

    from ragvet.report.screen import show

    present(run.summary, as_json)
    if as_json:
        for note in run.summary.notes:
            say(note, stderr=True)
    elif worst := run.worst():
        title = Text.assemble(("Worst cases", "bold"), ("  [[unsupported text]]", "dim"))
        show(Group("", title, *(case.brief() for case in worst)))
        say(f"\nOpen one: {shlex.join(['ragvet', 'show', run.name, '--case', worst[0].case.id])}")
