"""The printing that commands share."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from ragvet.report.text import printable

if TYPE_CHECKING:
    from ragvet.evaluation.run import Run
    from ragvet.report.screen import Printable
    from ragvet.settings import Settings
    from ragvet.store.database import Database


@contextmanager
def configured() -> Iterator[tuple["Database", "Settings"]]:
    from ragvet.settings import load_settings
    from ragvet.store.database import Database

    settings = load_settings()
    with Database(settings.db) as database:
        yield database, settings


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def say(text: str, *, stderr: bool = False) -> None:
    click.echo(printable(text), err=stderr)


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
