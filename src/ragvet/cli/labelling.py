"""The commands for people's labels."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ragvet.cli.output import AsJson, RunName, present, print_json, say

labels = typer.Typer(help="Draw cases for people to label, and read their labels back.", no_args_is_help=True)


@labels.command("next")
def next_labels(
    run: RunName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The sheet to write: .xlsx, .csv or another table.")],
    count: Annotated[int, typer.Option("-n", help="How many cases to draw.")] = 60,
    as_json: AsJson = False,
) -> None:
    """Write a sheet of the cases whose labels would teach most."""
    from ragvet.evaluation import labelling

    ids = labelling.next_labels(run, count, out)
    if as_json:
        print_json({"file": str(out), "ids": ids})
    else:
        say(f"Wrote {len(ids):,} cases. Label them, then: {shlex.join(['ragvet', 'labels', 'add', run, str(out)])}")


@labels.command()
def add(
    run: RunName,
    file: Annotated[Path, typer.Argument(help="A filled sheet, or any table with id and verdict columns.")],
    random: Annotated[
        bool, typer.Option("--random", help="These cases are a uniform random sample of the run.")
    ] = False,
    labeller: Annotated[
        str | None, typer.Option(help="Who labelled rows that name nobody.", show_default="you")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Store labels, recalibrate the judge, and correct the run's rates."""
    from ragvet.evaluation.labelling import add_labels
    from ragvet.report.screen import show
    from ragvet.report.summary import rate_sections

    added = add_labels(run, file, random=random, labeller=labeller)
    summary = added.run.summary
    if as_json:
        counts = {"added": added.added, "unchanged": added.unchanged, "blank": added.blank, "drawn": added.drawn}
        print_json(counts | {"calibrator": summary.calibrator, "rates": summary.to_dict()["rates"]})
        return
    say(f"Added {added.added:,} labels; {added.unchanged:,} were already stored and {added.blank:,} rows were blank.")
    if picked := added.added + added.unchanged - added.drawn:
        say(f"{picked:,} were not drawn from this run, so they train the judge and correct no rate. See --random.")
    for section in rate_sections(summary):
        show(section)


def audit(run: RunName, as_json: AsJson = False) -> None:
    """Measure each judge's agreement with people, and its biases."""
    from ragvet.evaluation import auditing

    present(auditing.audit(run), as_json)
