"""The commands that score files."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ragvet.cli import options
from ragvet.cli.output import print_json, print_run, say
from ragvet.errors import JudgeDownError

# With more than this share of cases unjudged, the means no longer speak for the file.
MAX_UNJUDGED = 0.1


@click.command("eval")
@click.argument("data", metavar="FILE|DATASET")
@click.option("--name", help="A name for the run.")
@options.judge
@options.columns
@options.measures
@click.option("--sample", type=int, metavar="N", help="Evaluate a seeded sample of N cases.")
@click.option("--corpus", type=options.PATH, help="The chunks as indexed, for tracing retrieval misses.")
@click.option("--retriever", help="module:function, for testing whether a query rewrite lost the evidence.")
@click.option("--target", help="The system to ask: module:function, a URL, or a name from ragvet.toml.")
@click.option(
    "--setting",
    "system",
    multiple=True,
    callback=options.pairs,
    metavar="KEY=VALUE",
    help="A setting of the system under test.",
)
@click.option("--budget", type=float, metavar="USD", help="The most to spend on LLM calls.")
@click.option("--engine", type=click.Choice(["process", "ray"]), default="process", help="Where the local judge works.")
@click.option("--dry-run", is_flag=True, help="Estimate calls, tokens and money, and stop.")
@options.out
@options.html
@options.language
@options.as_json
def evaluate(
    dry_run: bool, out: Path | None, html: Path | None, language: str | None, as_json: bool, **asked: Any
) -> None:
    """Score retrieval and generation, and rank the causes of bad answers."""
    from ragvet.evaluation.dry_run import estimate_usage
    from ragvet.evaluation.evaluate import carry_out
    from ragvet.evaluation.plan import Request
    from ragvet.report.files import HTML, check_destination

    request = Request(**asked)
    if dry_run:
        cases, usage, notes = estimate_usage(request)
        for note in notes:
            say(note, stderr=True)
        if as_json:
            print_json({"cases": cases, **asdict(usage)})
        else:
            say(
                f"{cases:,} cases would take "
                + (f"about {usage}." if usage.calls else "no LLM call, and cost nothing.")
            )
        return
    if out:
        check_destination(out, Path(asked["data"]), asked["corpus"] or Path(asked["data"]))
    if html:
        check_destination(html, formats=HTML)
    run = carry_out(request)
    print_run(run, as_json)
    if out:
        run.write(out)
    if html:
        run.write_html(html, language)
    summary = run.summary
    if summary.stopped or summary.judge_failed > MAX_UNJUDGED * summary.cases:
        raise JudgeDownError(
            f"{summary.stopped or 'The judge failed too often.'}\n{summary.judge_failed:,} of {summary.cases:,} cases "
            "are not fully judged. Finished work is saved, and the same command goes on from there."
        )


@click.command()
@click.argument("qrels", type=options.PATH)
@click.argument("ranking", type=options.PATH)
@options.measures
@click.option("--min-grade", default=0.0, help="The lowest grade that is relevant. By default, any above 0 is.")
@options.out
@options.as_json
def retrieval(
    qrels: Path, ranking: Path, measures: tuple[str, ...], min_grade: float, out: Path | None, as_json: bool
) -> None:
    """Score a TREC or BEIR ranking against qrels, as trec_eval -c does."""
    # No matrix is multiplied here, and the idle threads that NumPy starts for that spin on the cores in use.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from ragvet.evaluation.ranking import evaluate_ranking
    from ragvet.report.files import check_destination, write_table

    if out:
        check_destination(out, qrels, ranking)
    estimates, table, notes = evaluate_ranking(qrels, ranking, measures, min_grade)
    if out:
        write_table(table, out)
    if as_json:
        print_json({"retrieval": {name: asdict(estimate) for name, estimate in estimates.items()}})
    else:
        from ragvet.report.screen import estimate_table, show

        show(estimate_table("Retrieval", estimates, {}, digits=4))
    for note in notes:
        say(note, stderr=True)
