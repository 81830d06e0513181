"""The options and the printing that commands share."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ragvet.evaluation.run import Run

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout and nothing else.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write a row for each case: .csv, .tsv, .xlsx, .jsonl, .json or .parquet."),
]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_run(run: "Run", as_json: bool) -> None:
    from rich.console import Group
    from rich.text import Text

    from ragvet.report.screen import safe, show

    if as_json:
        print_json(run.summary.to_dict())
        for note in run.summary.notes:
            show(safe(note), stderr=True)
        return
    show(run.summary)
    if worst := run.worst():
        command = shlex.join(["ragvet", "show", run.summary.run, "--case", worst[0].case.id])
        title = Text.assemble(("Worst cases", "bold"), ("  [[unsupported text]]", "dim"))
        show(Group("", title, *(case.brief() for case in worst), "", safe(f"Open one: {command}")))
