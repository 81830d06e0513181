"""The commands that read stored runs."""

from pathlib import Path
from typing import Annotated

import typer

from ragvet.cli.output import AsJson, Out, RunName, open_store, present, print_json, print_rows, print_run, timestamp


def runs(as_json: AsJson = False) -> None:
    """List the stored runs, newest first."""
    from ragvet.store.runs import list_runs

    with open_store() as database:
        rows = [
            {
                "name": run.name,
                "id": run.id,
                "started": timestamp(run.started),
                "cases": run.cases,
                "status": run.status,
                "judge": ", ".join(run.about.judges) or None,
                "source": run.about.dataset or run.about.source,
            }
            for run in list_runs(database)
        ]
    print_rows(rows, as_json, "No runs yet. Make one with: ragvet eval FILE")


def show(
    run: RunName,
    case: Annotated[str | None, typer.Option(metavar="ID", help="Open one case.")] = None,
    calls: Annotated[bool, typer.Option("--calls", help="With --case, print its LLM prompts and replies.")] = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Print a stored run, or one of its cases."""
    from ragvet.evaluation.run import load_run
    from ragvet.report.files import check_destination

    if calls and case is None:
        raise typer.BadParameter("--calls needs --case.")
    stored = load_run(run)
    if out:
        check_destination(out, Path(run))
        stored.write(out)
    if case is None:
        print_run(stored, as_json)
    elif calls:
        print_json(stored.calls(case))
    else:
        present(stored.case(case), as_json)


def export(
    run: RunName, file: Annotated[Path, typer.Argument(help="The file to write, such as baseline.json.gz.")]
) -> None:
    """Write a whole run to one file, which any command takes as a run."""
    from ragvet.evaluation.run import load_run

    load_run(run).export(file)
