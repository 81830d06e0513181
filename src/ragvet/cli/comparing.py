"""The commands that hold one run against another."""

from pathlib import Path
from typing import Any

import click

from ragvet.cli import options
from ragvet.cli.output import present
from ragvet.errors import InputError


@click.command()
@click.argument("baseline")
@click.argument("candidate")
@options.shared
@click.option(
    "--pairwise", multiple=True, metavar="JUDGE", help="Also ask this LLM which answer is better. Repeatable."
)
@options.html
@options.language
@options.as_json
def compare(baseline: str, candidate: str, as_json: bool, **asked: Any) -> None:
    """Show what changed between two runs, and which layer moved."""
    from ragvet.evaluation.compare import compare

    present(compare(baseline, candidate, **asked), as_json)


@click.command()
@click.argument("baseline")
@click.argument("candidate")
@options.shared
@click.option("--margin", type=float, help="How much worse may pass. The default is 0.05, or five points.")
@click.option("--junit", type=options.PATH, help="Write JUnit XML.")
@click.option("--markdown", type=options.PATH, help="Write a summary for a pull request.")
@options.as_json
def gate(
    baseline: str,
    candidate: str,
    shared: bool,
    margin: float | None,
    junit: Path | None,
    markdown: Path | None,
    as_json: bool,
) -> None:
    """Decide whether the candidate may ship. Exits 0 pass, 1 fail, 3 inconclusive, 4 evaluator down."""
    from ragvet.cases.files import write_bytes
    from ragvet.evaluation.gate import gate
    from ragvet.report.gate import EXIT_CODES

    if {Path(baseline).resolve(), Path(candidate).resolve()} & {path.resolve() for path in (junit, markdown) if path}:
        raise InputError("A report would overwrite one of the runs. Choose another name.")
    result = gate(baseline, candidate, shared=shared, margin=margin)
    if junit:
        write_bytes(junit, result.to_junit().encode())
    if markdown:
        write_bytes(markdown, result.to_markdown().encode())
    present(result, as_json)
    raise click.exceptions.Exit(EXIT_CODES[result.verdict])
