"""The commands for eval sets."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ragvet.cli.output import AsJson, Renames, open_store, parse_pairs, print_json, print_rows, say, timestamp

if TYPE_CHECKING:
    from ragvet.store.datasets import Version

dataset = typer.Typer(help="Keep named eval sets with immutable versions.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="The eval set's name.")]
Reference = Annotated[str, typer.Argument(help="NAME for its newest version, or NAME@NUMBER.")]


@dataset.command()
def add(
    name: Name, file: Annotated[Path, typer.Argument(help="Cases.")], column: Renames = None, as_json: AsJson = False
) -> None:
    """Store a file of cases as the set's next version, unless nothing has changed."""
    from ragvet.cases.read import read_cases
    from ragvet.datasets.versions import add_version
    from ragvet.settings import load_settings

    cases, notes = read_cases(file, load_settings().columns | parse_pairs("--column", column))
    with open_store() as database:
        _announce(add_version(database, name, cases, f"from {file.name}"), notes, as_json)


@dataset.command("list")
def list_sets(as_json: AsJson = False) -> None:
    """List every version of every set."""
    from ragvet.store.datasets import list_versions

    with open_store() as database:
        rows = [_row(version) for version in list_versions(database)]
    print_rows(rows, as_json, "No eval sets yet. Add one with: ragvet dataset add NAME FILE")


@dataset.command()
def diff(old: Reference, new: Reference, as_json: AsJson = False) -> None:
    """Show the cases added, removed and changed between two versions."""
    from ragvet.datasets.versions import difference, find_version
    from ragvet.store.datasets import load_version

    with open_store() as database:
        found = difference(*(load_version(database, find_version(database, reference)) for reference in (old, new)))
    if as_json:
        print_json(asdict(found))
        return
    lines = [f"+ {case_id}" for case_id in found.added] + [f"- {case_id}" for case_id in found.removed]
    lines += [f"~ {case_id}: {', '.join(names)}" for case_id, names in found.changed.items()]
    say(
        "\n".join(
            [*lines, f"{len(found.added):,} added, {len(found.removed):,} removed, {len(found.changed):,} changed"]
        )
    )


@dataset.command()
def export(version: Reference, file: Annotated[Path, typer.Argument(help="The file to write.")]) -> None:
    """Write a version's cases to a file that `dataset add` reads back."""
    from ragvet.datasets.versions import find_version
    from ragvet.report.files import write_cases
    from ragvet.store.datasets import load_version

    with open_store() as database:
        write_cases(load_version(database, find_version(database, version)), file)


@dataset.command()
def delete(version: Annotated[str, typer.Argument(help="NAME@NUMBER.")]) -> None:
    """Delete one version, unless a run uses it."""
    from ragvet.datasets.versions import find_version
    from ragvet.store.datasets import delete_version

    with open_store() as database:
        found = find_version(database, version)
        if "@" not in version:
            raise typer.BadParameter(f"name the version to delete, such as {found}.")
        delete_version(database, found)
    say(f"Deleted {found}.")


@dataset.command()
def anchor(
    version: Reference,
    corpus: Annotated[Path, typer.Option(metavar="FILE", help="The chunks that the labels name.")],
    as_json: AsJson = False,
) -> None:
    """Make a new version whose chunk-id labels are evidence text, which survives re-chunking."""
    from ragvet.cases.corpus import read_corpus
    from ragvet.datasets.anchor import anchor
    from ragvet.datasets.versions import add_version, find_version
    from ragvet.store.datasets import load_version

    with open_store() as database:
        old = find_version(database, version)
        cases, left = anchor(load_version(database, old), read_corpus(corpus))
        notes = [f"{len(left):,} cases keep their ids, which name no chunk here: {', '.join(left[:10])}"] * bool(left)
        _announce(add_version(database, old.name, cases, f"{old} anchored on {corpus.name}"), notes, as_json)


@dataset.command()
def generate(
    name: Name,
    source: Annotated[Path, typer.Argument(help="A corpus file, or a folder of .md and .txt files.")],
    count: Annotated[int, typer.Option("-n", min=1, help="How many cases to write.")] = 100,
    judge: Annotated[str | None, typer.Option(metavar="J", help="The LLM that writes them.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a first eval set with an LLM: questions, references and evidence."""
    from ragvet.evaluation.generating import generate_dataset

    version, rejected = generate_dataset(name, source, count, judge)
    notes = [f"Drafts rejected because {reason}: {number:,}." for reason, number in rejected.most_common()]
    _announce(version, [*notes, "The cases are model-written. Read some before you rely on them."], as_json)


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
