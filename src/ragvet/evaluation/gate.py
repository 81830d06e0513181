"""The offline gate: may the candidate replace the baseline?"""

import polars as pl

from ragvet.diagnosis.tree import PASS, SMALL_TALK
from ragvet.errors import InputError
from ragvet.evaluation.compare import describe
from ragvet.evaluation.gate_rules import Evidence, decide
from ragvet.evaluation.pairing import Pairing
from ragvet.evaluation.run import RunLike, load_run
from ragvet.report.gate import Gate
from ragvet.settings import FILE, GateSettings, load_settings

_SHOWN = 5


def gate(baseline: RunLike, candidate: RunLike, *, shared: bool = False, margin: float | None = None) -> Gate:
    """The verdict is "pass", "fail", "inconclusive" or "evaluator_down". The rules are in ragvet.toml.

    Args:
        baseline: A run, its name or id, or an exported file.
        candidate: The same.
        shared: Use only the cases that both runs have, where otherwise a difference is refused.
        margin: How much worse the candidate may be and still pass: 0.05 is five points.
    """
    rules = load_settings().gate
    if margin is not None:
        if not 0 < margin < 1:
            raise InputError(f"The margin is a share between 0 and 1, such as 0.05 for five points, not {margin:g}.")
        rules = rules.model_copy(update={"margin": margin})
    return apply_rules(Pairing(load_run(baseline), load_run(candidate), shared), rules)


def apply_rules(pairing: Pairing, rules: GateSettings) -> Gate:
    levels = {}
    if rules.floors or rules.margins or rules.lower_is_better:
        summary = pairing.candidate.summary
        levels = {name: e.value for name, e in (summary.retrieval | summary.generation | summary.rates).items()}
    if unknown := sorted({*rules.floors, *rules.margins, *rules.lower_is_better} - levels.keys()):
        raise InputError(f"{FILE}, [gate]: the run has no metric '{unknown[0]}'. It has: {', '.join(levels)}.")

    marked = pairing.old.filter("must_pass")["id"].implode()
    musts = pairing.candidate.results.table.filter(pl.col("must_pass") | pl.col("id").is_in(marked))
    unjudged = pl.col("cause_detail").is_in(["judge_failed", "review"])
    causes = musts.select(
        "id", pl.when(unjudged).then(None).otherwise(pl.col("cause").replace(SMALL_TALK.name, PASS.name))
    )
    evidence = Evidence(
        measured=pairing.rates | pairing.retrieval | pairing.generation,
        levels=levels,
        must_pass=dict(causes.iter_rows()),
        unjudged=float(pairing.unjudged.mean()),
        lacks=_lacks(pairing),
    )
    verdict, checks = decide(evidence, rules)
    comparison = describe(pairing, rules.lower_is_better)
    corrected = [name for name, measured in pairing.rates.items() if measured.by_people]
    return Gate(
        verdict=verdict,
        reasons=[
            check.message
            for check in checks
            if check.outcome == verdict and (verdict != "pass" or check.name in pairing.rates)
        ],
        points=f"people's for {', '.join(corrected)}; otherwise the judge's" if corrected else "the judge's",
        checks=checks,
        comparison=comparison,
        examples=[pairing.candidate.case(moved.id) for moved in comparison.broken[:_SHOWN]],
    )


def _lacks(pairing: Pairing) -> list[str]:
    lacks = [f"the baseline's metric {name}" for name in pairing.missing]
    # A new version of a stored eval set may retire cases. A file with fewer cases may have lost the hard ones.
    versions = {run.results.record.about.dataset_hash for run in (pairing.baseline, pairing.candidate)}
    if pairing.only_baseline and len(versions - {None}) < 2:
        lacks.append(f"{pairing.only_baseline:,} of the baseline's cases")
    if left_out := pairing.candidate.results.record.about.must_pass_left_out:
        lacks.append(f"{left_out:,} must-pass cases that its sample left out")
    return lacks
