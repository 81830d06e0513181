"""The commands that hold one run against another."""

from pathlib import Path
from typing import Annotated

import typer

from ragvet.cli.output import AsJson, RunName, present
from ragvet.errors import InputError

Shared = Annotated[bool, typer.Option("--shared", help="Use only the cases that both runs have.")]


def compare(
    baseline: RunName,
    candidate: RunName,
    shared: Shared = False,
    pairwise: Annotated[
        list[str] | None, typer.Option(metavar="J", help="Also ask this LLM judge which answer is better. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two runs, and which layer moved."""
    from ragvet.evaluation.compare import compare

    present(compare(baseline, candidate, shared=shared, pairwise=pairwise or ()), as_json)


def gate(
    baseline: RunName,
    candidate: RunName,
    shared: Shared = False,
    margin: Annotated[float | None, typer.Option(help="How much worse may pass.", show_default="0.05")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a summary for a pull request.")] = None,
    as_json: AsJson = False,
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
    raise typer.Exit(EXIT_CODES[result.verdict])
