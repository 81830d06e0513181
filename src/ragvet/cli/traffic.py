"""The commands for live traffic."""

from dataclasses import asdict
from pathlib import Path

import click

from ragvet.cli import options
from ragvet.cli.output import configured, present, print_json, say


@click.group()
def traffic() -> None:
    """Import, judge, read and delete live traffic."""


@traffic.command("import")
@click.argument("file", type=options.PATH)
@options.columns
@options.as_json
def import_log(file: Path, columns: dict[str, str], as_json: bool) -> None:
    """Store a log of interactions. Importing it again adds nothing."""
    from ragvet.online.ingest import Ingest

    with configured() as (database, settings):
        total, new, notes = Ingest(database, settings).log(file, columns)
    for note in notes:
        say(note, stderr=True)
    if as_json:
        print_json({"accepted": total, "new": new})
    else:
        say(f"Stored {new:,} new interactions, of {total:,}. `ragvet serve` or `ragvet traffic judge` judges a sample.")


@traffic.command()
@click.option("-n", "count", type=click.IntRange(1), default=100, show_default=True, help="The most cases to judge.")
@options.as_json
def judge(count: int, as_json: bool) -> None:
    """Judge a sample of what arrived in the last day, as a running server does by itself."""
    from ragvet.online.judging import judge_sample
    from ragvet.online.quality import live_report

    with configured() as (database, settings):
        judge_sample(database, settings, count)
        present(live_report(database, settings), as_json)


@traffic.command()
@click.option("--days", type=click.FloatRange(0, 3650, min_open=True), default=30, show_default=True)
@options.as_json
def show(days: float, as_json: bool) -> None:
    """Show quality and causes over time and by variant, and the frequent bad questions."""
    from ragvet.online.quality import live_report

    with configured() as (database, settings):
        present(live_report(database, settings, days), as_json)


@traffic.command()
@click.argument("user_id")
@options.as_json
def forget(user_id: str, as_json: bool) -> None:
    """Delete one user's interactions and feedback, and all that judges read and wrote of them."""
    from ragvet.online.privacy import forget_user

    with configured() as (database, _):
        forgotten = forget_user(database, user_id)
    if as_json:
        print_json(asdict(forgotten))
        return
    say(f"Deleted {forgotten.interactions:,} interactions.")
    if forgotten.datasets:
        say(
            f"Their questions are also gone from these eval sets, and the runs on them: {', '.join(forgotten.datasets)}"
        )
