"""The commands for people's labels."""

import shlex
from pathlib import Path

import click

from ragvet.cli import options
from ragvet.cli.output import present, print_json, say


@click.group()
def labels() -> None:
    """Draw cases for people to label, and read their labels back."""


@labels.command("next")
@click.argument("run")
@click.option("-n", "count", default=60, show_default=True, help="How many cases to draw.")
@click.option("--out", type=options.PATH, required=True, help="The sheet to write: .xlsx, .csv or another table.")
@options.as_json
def next_labels(run: str, count: int, out: Path, as_json: bool) -> None:
    """Write a sheet of the cases whose labels would teach most."""
    from ragvet.evaluation import labelling

    ids = labelling.next_labels(run, count, out)
    if as_json:
        print_json({"file": str(out), "ids": ids})
    else:
        say(f"Wrote {len(ids):,} cases. Label them, then: {shlex.join(['ragvet', 'labels', 'add', run, str(out)])}")


@labels.command()
@click.argument("run")
@click.argument("file", type=options.PATH)
@click.option("--random", is_flag=True, help="These cases are a uniform random sample of the run.")
@click.option("--labeller", help="Who labelled the rows that name nobody. The default is your login name.")
@options.as_json
def add(run: str, file: Path, random: bool, labeller: str | None, as_json: bool) -> None:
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


@click.command()
@click.argument("run")
@options.as_json
def audit(run: str, as_json: bool) -> None:
    """Measure each judge's agreement with people, and its biases."""
    from ragvet.evaluation import auditing

    present(auditing.audit(run), as_json)
