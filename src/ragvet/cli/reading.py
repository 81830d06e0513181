"""The commands that read stored runs."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from ragvet.cli.output import AsJson, Out, print_json, print_run


def runs(as_json: AsJson = False) -> None:
    """List the stored runs, newest first."""
    from ragvet.report import screen
    from ragvet.settings import load_settings
    from ragvet.store.database import Database
    from ragvet.store.runs import list_runs

    with Database(load_settings().db) as database:
        rows = [
            {
                "name": run.name,
                "id": run.id,
                "started": datetime.fromtimestamp(run.started, UTC).isoformat(timespec="seconds"),
                "cases": run.cases,
                "status": run.status,
                "judge": ", ".join(run.about.judges) or None,
                "source": run.about.source,
            }
            for run in list_runs(database)
        ]
    if as_json:
        print_json(rows)
    elif rows:
        table = screen.grid(*map(str.capitalize, rows[0]), right=(3,))
        for row in rows:
            table.add_row(*(screen.safe(str(value or "-")) for value in row.values()))
        screen.show(table)
    else:
        print("No runs yet. Make one with: ragvet eval FILE")


def show(
    run: Annotated[str, typer.Argument(help="A run's name or id.")],
    case: Annotated[str | None, typer.Option(metavar="ID", help="Open one case.")] = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Print a stored run, or one of its cases."""
    from ragvet.evaluation.run import load_run
    from ragvet.report import screen

    stored = load_run(run)
    if out:
        stored.write(out)
    if case is None:
        print_run(stored, as_json)
    elif as_json:
        print_json(stored.case(case).to_dict())
    else:
        screen.show(stored.case(case))
