"""The commands that score files."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ragvet.cli.output import AsJson, Judges, Out, Renames, parse_pairs, print_json, print_run, say
from ragvet.errors import JudgeDownError

# With more than this share of cases unjudged, the means no longer speak for the file.
MAX_UNJUDGED = 0.1

Measures = Annotated[
    list[str] | None,
    typer.Option(
        "--measure",
        "-m",
        metavar="M",
        help="recall@k, hit_rate@k, precision@k, mrr, ndcg@k or map. Repeatable.",
    ),
]


def evaluate(
    file: Annotated[str, typer.Argument(help="Cases in JSONL, JSON, CSV, TSV, xlsx or Parquet, or an eval set.")],
    name: Annotated[str | None, typer.Option(help="A name for the run.")] = None,
    judge: Judges = None,
    column: Renames = None,
    measure: Measures = None,
    sample: Annotated[int | None, typer.Option(metavar="N", help="Evaluate a seeded sample of N cases.")] = None,
    corpus: Annotated[Path | None, typer.Option(metavar="FILE", help="The indexed chunks, to trace misses.")] = None,
    retriever: Annotated[str | None, typer.Option(metavar="F", help="module:function, to test query rewrites.")] = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="T", help="The system to ask: module:function, a URL, or a name in ragvet.toml."),
    ] = None,
    setting: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A setting of the system under test. Repeatable.")
    ] = None,
    budget: Annotated[float | None, typer.Option(metavar="USD", help="The most to spend on LLM calls.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate calls, tokens and money, and stop.")] = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score retrieval and generation, and rank the causes of bad answers."""
    from ragvet.evaluation.dry_run import estimate_usage
    from ragvet.evaluation.evaluate import carry_out
    from ragvet.evaluation.plan import Request
    from ragvet.report.files import check_destination

    columns, system = parse_pairs("--column", column), parse_pairs("--setting", setting)
    request = Request(
        file, name, judge or (), columns, measure or (), sample, corpus, retriever, target, system, budget=budget
    )
    if dry_run:
        cases, usage = estimate_usage(request)
        if as_json:
            print_json({"cases": cases, **asdict(usage)})
        else:
            say(f"{cases:,} cases would take about {usage}.")
        return
    if out:
        check_destination(out, Path(file), corpus or Path(file))
    try:
        run = carry_out(request)
    except KeyboardInterrupt:
        say("Interrupted. Finished work is saved, and the same command goes on from there.", stderr=True)
        raise typer.Exit(130) from None
    print_run(run, as_json)
    if out:
        run.write(out)
    summary = run.summary
    if summary.stopped or summary.judge_failed > MAX_UNJUDGED * summary.cases:
        raise JudgeDownError(
            f"{summary.stopped or 'The judge failed too often.'}\n{summary.judge_failed:,} of {summary.cases:,} cases "
            "are not fully judged. Finished work is saved, and the same command goes on from there."
        )


def retrieval(
    qrels: Annotated[Path, typer.Argument(help="Relevance judgements: TREC qrels, BEIR TSV or JSON.")],
    ranking: Annotated[Path, typer.Argument(help="Scored results: a TREC run, TSV with a header, or JSON.")],
    measure: Measures = None,
    min_grade: Annotated[
        float, typer.Option(help="The lowest grade that is relevant.", show_default="any above 0")
    ] = 0,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score a ranking against qrels, as trec_eval -c does."""
    from ragvet.evaluation.ranking import evaluate_ranking
    from ragvet.report.files import check_destination, write_table

    if out:
        check_destination(out, qrels, ranking)
    estimates, table, notes = evaluate_ranking(qrels, ranking, measure or (), min_grade)
    if out:
        write_table(table, out)
    if as_json:
        print_json({"retrieval": {name: asdict(estimate) for name, estimate in estimates.items()}})
    if notes or not as_json:
        from ragvet.report.screen import estimate_table, safe, show

        for note in notes:
            show(safe(note, "yellow"), stderr=True)
        if not as_json:
            show(estimate_table("Retrieval", estimates, {}, digits=4))
