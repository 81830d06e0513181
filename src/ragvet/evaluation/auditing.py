"""Auditing a run's judges against the labels on its cases."""

import numpy as np

from ragvet.calibration import audit as measures
from ragvet.calibration.calibrator import DIMENSIONS, Examples, majority
from ragvet.calibration.training import gather_examples
from ragvet.cases.labels import VERDICTS
from ragvet.errors import InputError
from ragvet.evaluation.recalibration import recalibrate
from ragvet.evaluation.results import Results
from ragvet.evaluation.run import Run, RunLike, load_run
from ragvet.report.audit import Audit, JudgeAudit
from ragvet.stats.estimates import Estimate, Floats, Mask
from ragvet.store.calibration import load_preferences

_FALSE_ALARMS = 0.05
_ENOUGH_DRAWN = 30


def audit(run: RunLike) -> Audit:
    """Each judge's agreement with people and its biases, and which verdicts need no review."""
    run = load_run(run)
    with run.database as database:
        return audit_of(Run(database, recalibrate(database, run.id, run.results), run.name))


def audit_of(run: Run) -> Audit:
    results, about = run.results, run.results.record.about
    if not about.judges:
        raise InputError(f"The run '{run.name}' has no answers, so no judge took part in it.")
    with run.database as database:
        examples = gather_examples(database, about.fingerprint, results.consensus)
        picks = {judge: load_preferences(database, fingerprint) for judge, fingerprint in about.judges.items()}
    samples = {name: _sample(results, name) for name in DIMENSIONS if not np.isnan(results.people[name]).all()}
    fits = results.calibrator.fits
    return Audit(
        run=run.name,
        judges=[_audit_judge(results, judge, samples, picks[judge]) for judge in results.panel.opinions],
        hand_picked=[name for name, (_, _, drawn) in samples.items() if not drawn],
        calibrator=results.calibrator.version,
        arbitration={n: "learned weights" if n in fits and fits[n].adopted else "majority" for n in DIMENSIONS}
        if len(about.judges) > 1
        else {},
        trust={name: _trust(results, name) for name in samples},
        drifted=[name for name, some in examples.items() if measures.has_drifted(some)],
        labellers={name: kappa for name in VERDICTS if (kappa := _labeller_agreement(results, name))},
    )


def _sample(results: Results, name: str) -> tuple[Mask, Floats, bool]:
    """The cases to audit on, their weights, and whether they were drawn and so speak for the run."""
    outcomes, chances, count = results.certified(name)
    labelled = ~np.isnan(results.people[name])
    if count and count >= min(_ENOUGH_DRAWN, labelled.sum() / 2):
        return ~np.isnan(outcomes), 1 / np.maximum(chances, 1e-12), True
    return labelled, np.ones(len(outcomes)), False


def _audit_judge(
    results: Results, judge: str, samples: dict[str, tuple[Mask, Floats, bool]], picks: list[tuple[str, str]]
) -> JudgeAudit:
    column = list(results.panel.opinions).index(judge)
    traits = {
        "length": np.log2(np.maximum(results.stored["answer_length"].to_numpy(), 1)),
        "self": results.panel.own_family[:, column].astype(np.float64),
    }
    level = _FALSE_ALARMS / max(len(samples) * (1 + bool(traits["self"].any())) + bool(picks), 1)
    agreement, curves, biases = {}, {}, {}
    for name, (chosen, weights, _) in samples.items():
        chances = results.panel.column(f"p_{name}")[:, column]
        if (rows := chosen & ~np.isnan(chances)).any():
            known = results.people[name][rows]
            agreement[name] = measures.agreement(chances[rows], known, weights[rows], results.groups[rows])
            curves[name] = measures.calibration_curve(chances[rows], known, weights[rows])
            judged = (chances[rows] >= 0.5).astype(np.float64)
            for trait, values in traits.items():
                if found := measures.bias(judged, known, values[rows], weights[rows], results.groups[rows], level):
                    biases[f"{trait}/{name}"] = found
    if position := measures.position_bias(picks, level):
        biases["position"] = position
    return JudgeAudit.of(judge, agreement, curves, biases)


def _trust(results: Results, name: str) -> measures.Trust:
    outcomes, chances, _ = results.certified(name)
    everyone, drawn = results.chances(name), ~np.isnan(outcomes)
    if not drawn.any():
        return measures.Trust(None, None, 0.0, 0)
    votes, fit = results.panel.votes(f"p_{name}")[drawn], results.calibrator.fits.get(name)
    unseen = np.nan_to_num(majority(votes), nan=0.5)
    if fit and fit.adopted:
        unseen = Examples(votes, outcomes[drawn], 1 / chances[drawn], results.groups[drawn]).held_out()
    # Keeping each label in inverse proportion to its chance leaves a uniform sample.
    kept = np.random.default_rng(0).random(drawn.sum()) < chances[~np.isnan(everyone)].min() / chances[drawn]
    return measures.trust_threshold(unseen[kept], outcomes[drawn][kept], everyone[~np.isnan(everyone)])


def _labeller_agreement(results: Results, name: str) -> dict[str, Estimate]:
    if not (pairs := results.consensus.pairs(name, set(results.stored["content"]))):
        return {}
    contents, one, other = map(np.array, zip(*pairs, strict=True))
    groups = np.unique(contents, return_inverse=True)[1]
    found = measures.agreement(one.astype(np.float64), other.astype(np.float64), np.ones(len(pairs)), groups)
    return {"accuracy": found["accuracy"], "kappa": found["kappa"]}
