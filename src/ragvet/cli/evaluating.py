"""The commands that score files."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ragvet.cli.output import AsJson, Out, print_json, print_run
from ragvet.errors import InputError, JudgeDownError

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
    file: Annotated[Path, typer.Argument(help="Cases: JSONL, JSON, CSV, TSV, xlsx or Parquet, gzipped or not.")],
    name: Annotated[str | None, typer.Option(help="A name for the run.")] = None,
    judge: Annotated[list[str] | None, typer.Option(metavar="J", help="local (the default).")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=NAME", help="A field's name in the file. Repeatable.")
    ] = None,
    measure: Measures = None,
    sample: Annotated[int | None, typer.Option(metavar="N", help="Evaluate a seeded sample of N cases.")] = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score retrieval and generation, and rank the causes of bad answers."""
    from ragvet.evaluation import evaluate as pipeline
    from ragvet.report.files import check_destination

    columns = {field.strip(): named for field, _, named in (pair.partition("=") for pair in column or ())}
    if not all(columns.values()):
        raise InputError("--column takes FIELD=NAME, for example --column answer=bot_reply.")
    if out:
        check_destination(out, file)
    try:
        run = pipeline.evaluate(
            file, name=name, judge=judge or (), columns=columns, measures=measure or (), sample=sample
        )
    except pipeline.StoppedError as error:
        run = error.run
    except KeyboardInterrupt:
        print("Interrupted. Finished work is saved, and the same command goes on from there.", file=sys.stderr)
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
