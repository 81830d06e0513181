"""The commands for stored runs."""

from pathlib import Path

import click

from ragvet.cli import options
from ragvet.cli.output import configured, present, print_json, print_rows, print_run, say, timestamp


@click.command()
@options.as_json
def runs(as_json: bool) -> None:
    """List the stored runs, newest first."""
    from ragvet.store.runs import list_runs

    with configured() as (database, _):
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


@click.command()
@click.argument("run")
@click.option("--case", metavar="ID", help="Open one case.")
@click.option("--calls", is_flag=True, help="With --case, print its LLM prompts and replies.")
@options.out
@options.html
@options.language
@options.as_json
def show(
    run: str, case: str | None, calls: bool, out: Path | None, html: Path | None, language: str | None, as_json: bool
) -> None:
    """Print a run, or one of its cases. RUN is a name, an id, or a file from `export`."""
    from ragvet.evaluation.run import load_run
    from ragvet.report.files import check_destination

    if calls and case is None:
        raise click.UsageError("--calls needs --case.")
    stored = load_run(run)
    if out:
        check_destination(out, Path(run))
        stored.write(out)
    if html:
        stored.write_html(html, language)
    if case is None:
        print_run(stored, as_json)
    elif calls:
        print_json(stored.calls(case))
    else:
        present(stored.case(case), as_json)


@click.command()
@click.argument("run")
@click.argument("file", type=options.PATH)
def export(run: str, file: Path) -> None:
    """Write a whole run to one file, which any command takes as a run."""
    from ragvet.evaluation.run import load_run

    load_run(run).export(file)


@click.command()
@click.argument("run")
def delete(run: str) -> None:
    """Delete a run, and the findings that no other run uses. Labels are kept."""
    from ragvet.online.privacy import discard_run

    with configured() as (database, _):
        discard_run(database, run)
    say(f"Deleted {run}.")
