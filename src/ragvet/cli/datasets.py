"""The commands for eval sets."""

from dataclasses import asdict
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

import click

from ragvet.cli import options
from ragvet.cli.output import configured, present, print_json, print_rows, say, timestamp

if TYPE_CHECKING:
    from ragvet.store.datasets import Version


@click.group()
def dataset() -> None:
    """Keep named eval sets with immutable versions. NAME is the newest version, and NAME@2 is the second."""


@dataset.command()
@click.argument("name")
@click.argument("file", type=options.PATH)
@options.columns
@options.as_json
def add(name: str, file: Path, columns: dict[str, str], as_json: bool) -> None:
    """Store a file of cases as the set's next version, unless nothing has changed."""
    from ragvet.cases.read import read_cases
    from ragvet.datasets.versions import add_version
    from ragvet.settings import load_settings

    cases, notes = read_cases(file, load_settings().columns | columns)
    with configured() as (database, _):
        _announce(add_version(database, name, list(cases), f"from {file.name}"), notes, as_json)


@dataset.command("list")
@options.as_json
def list_sets(as_json: bool) -> None:
    """List every version of every set."""
    from ragvet.store.datasets import list_versions

    with configured() as (database, _):
        rows = [_row(version) for version in list_versions(database)]
    print_rows(rows, as_json, "No eval sets yet. Add one with: ragvet dataset add NAME FILE")


@dataset.command()
@click.argument("old")
@click.argument("new")
@options.as_json
def diff(old: str, new: str, as_json: bool) -> None:
    """Show the cases added, removed and changed between two versions."""
    from ragvet.datasets.versions import difference, find_version
    from ragvet.store.datasets import load_version

    with configured() as (database, _):
        before, after = (load_version(database, find_version(database, reference)) for reference in (old, new))
    found, asked = difference(before, after), {case.id: shorten(case.question, 80) for case in (*before, *after)}
    if as_json:
        print_json(asdict(found))
        return
    lines = [f"+ {case_id}  {asked[case_id]}" for case_id in found.added]
    lines += [f"- {case_id}  {asked[case_id]}" for case_id in found.removed]
    lines += [f"~ {case_id}: {', '.join(names)}" for case_id, names in found.changed.items()]
    lines.append(f"{len(found.added):,} added, {len(found.removed):,} removed, {len(found.changed):,} changed")
    say("\n".join(lines))


@dataset.command()
@click.argument("version")
@click.argument("file", type=options.PATH)
def export(version: str, file: Path) -> None:
    """Write a version's cases to a file that `dataset add` reads back."""
    from ragvet.datasets.versions import find_version
    from ragvet.report.files import write_cases
    from ragvet.store.datasets import load_version

    with configured() as (database, _):
        write_cases(load_version(database, find_version(database, version)), file)


@dataset.command()
@click.argument("version")
def delete(version: str) -> None:
    """Delete one version, unless a run or a running experiment uses it."""
    from ragvet.datasets.versions import find_version
    from ragvet.store.datasets import delete_version

    with configured() as (database, _):
        found = find_version(database, version)
        if "@" not in version:
            raise click.UsageError(f"name the version to delete, such as {found}.")
        delete_version(database, found)
    say(f"Deleted {found}.")


@dataset.command()
@click.argument("version")
@click.option("--corpus", type=options.PATH, required=True, help="The chunks that the labels name.")
@options.as_json
def anchor(version: str, corpus: Path, as_json: bool) -> None:
    """Make a new version whose chunk-id labels are evidence text, which survives re-chunking."""
    from ragvet.cases.corpus import read_corpus
    from ragvet.datasets.anchor import anchor
    from ragvet.datasets.versions import add_version, find_version
    from ragvet.store.datasets import load_version

    with configured() as (database, _):
        old = find_version(database, version)
        cases, left = anchor(load_version(database, old), read_corpus(corpus))
        notes = [f"{len(left):,} cases keep their ids, which name no chunk here: {', '.join(left[:10])}"] * bool(left)
        _announce(add_version(database, old.name, cases, f"{old} anchored on {corpus.name}"), notes, as_json)


@dataset.command()
@click.argument("name")
@click.argument("source", type=options.PATH)
@click.option("-n", "count", type=click.IntRange(1), default=100, show_default=True, help="How many cases to write.")
@click.option("--judge", help="The LLM that writes them.")
@options.as_json
def generate(name: str, source: Path, count: int, judge: str | None, as_json: bool) -> None:
    """Write a first eval set with an LLM, from a corpus file or a folder of .md and .txt files."""
    from ragvet.evaluation.generating import generate_dataset

    version, rejected = generate_dataset(name, source, count, judge)
    notes = [f"Drafts rejected because {reason}: {number:,}." for reason, number in rejected.most_common()]
    _announce(version, [*notes, "The cases are model-written. Read some before you rely on them."], as_json)


@dataset.command()
@click.argument("version")
@click.option("--days", type=click.FloatRange(0, 3650, min_open=True), default=7, show_default=True)
@options.as_json
def drift(version: str, days: float, as_json: bool) -> None:
    """Show how much of recent traffic the set does not cover, and which topics."""
    from ragvet.online.drift import measure_drift

    with configured() as (database, settings):
        present(measure_drift(database, settings, version, days), as_json)


@dataset.command()
@click.argument("name")
@click.option(
    "-n", "count", type=click.IntRange(1, 2000), help="The most cases to add. The default is a fifth of the set."
)
@click.option("--experiment", help="Add only what failed on this experiment's or release's candidate.")
@options.as_json
def refresh(name: str, count: int | None, experiment: str | None, as_json: bool) -> None:
    """Make the set's next version from traffic. Core cases are kept, and new ones are queued for references."""
    from ragvet.online.refresh import refresh_dataset

    with configured() as (database, settings):
        made = refresh_dataset(database, settings, name, count, experiment)
    if as_json:
        print_json(_row(made.version) | {"added": made.added, "retired": made.retired, "queue": made.queue})
    elif made.queue:
        say(f"{made.version}: {made.version.cases:,} cases, with {made.added:,} added and {made.retired:,} retired.")
        say(f"Give them references in the app, or: ragvet labels next {made.queue} -n {made.added} --out new.xlsx")
    else:
        say(f"{made.version} stays, as traffic has nothing to add to it.")


def _row(version: "Version") -> dict[str, object]:
    described = {"name": version.name, "version": version.number, "hash": version.hash[:12], "cases": version.cases}
    return described | {"created": timestamp(version.created), "note": version.note}


def _announce(version: "Version", notes: list[str], as_json: bool) -> None:
    for note in notes:
        say(note, stderr=True)
    if as_json:
        print_json(_row(version))
    else:
        say(f"{version}: {version.cases:,} cases, hash {version.hash[:12]}")
