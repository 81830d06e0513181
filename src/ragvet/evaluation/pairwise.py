"""Asking LLM judges which of two runs' answers is better: without names, and in both orders."""

import asyncio
from collections.abc import Sequence
from functools import partial

import numpy as np

from ragvet.cases.case import Case
from ragvet.errors import InputError, JudgeDownError, JudgeFailedError
from ragvet.evaluation.ledger import Ledger
from ragvet.evaluation.looping import each, run_async
from ragvet.evaluation.pairing import Pairing
from ragvet.evaluation.plan import family_of_judge
from ragvet.hashing import digest
from ragvet.judges.choice import fingerprint_of, make_judge
from ragvet.judges.questions import PreferenceQuestion
from ragvet.models.budget import Budget
from ragvet.report.comparison import Preference
from ragvet.report.progress import progress_bar
from ragvet.settings import Settings
from ragvet.stats.estimates import estimate_mean
from ragvet.store.calibration import save_preferences
from ragvet.store.run_cases import load_cases

Picks = tuple[str, str] | None
# A judge's pick counts only if it survives swapping the answers. Anything else is a tie.
_CANDIDATE_GAIN = {("second", "first"): 1, ("first", "second"): -1}


def judge_pairs(pairing: Pairing, names: Sequence[str], settings: Settings) -> Preference:
    impartial = [name for name in names if family_of_judge(name, settings) not in pairing.authors]
    budget = Budget(settings.budget)
    judges = [make_judge(name, settings, budget) for name in dict.fromkeys(impartial or names)]
    if not all(judge.writes_text for judge in judges):
        raise InputError("Pairwise judging needs an LLM. Name one with --pairwise openai:MODEL.")
    with pairing.baseline.database as database, pairing.candidate.database as other:
        old = {case.id: case for case in load_cases(database, pairing.baseline.id)}
        new = {case.id: case for case in load_cases(other, pairing.candidate.id)}
        pairs = [(old[case_id], new[case_id]) for case_id in pairing.old["id"]]
        differing = [(a, b) for a, b in pairs if a.replied and b.replied and a.answer != b.answer]
        ledgers = [Ledger(database, judge) for judge in judges]

        async def work() -> list[list[Picks]]:
            with progress_bar("Comparing", len(differing) * len(ledgers)) as advance:
                steps = [each(differing, partial(_both_orders, one), one.judge.concurrency, advance) for one in ledgers]
                return await asyncio.gather(*steps)

        picks = run_async(work, judges)
        for judge, made in zip(judges, picks, strict=True):
            keys = (digest(a.question, sorted([a.answer or "", b.answer or ""])) for a, b in differing)
            save_preferences(database, fingerprint_of(judge), {k: p for k, p in zip(keys, made, strict=True) if p})
    if down := [ledger.stopped for ledger in ledgers if ledger.stopped]:
        raise JudgeDownError(down[0])

    votes = {a.id: [p for p in made if p] for (a, _), *made in zip(differing, *picks, strict=True)}
    gains = np.array([_gain(a, b, votes.get(a.id), len(judges)) for a, b in pairs])
    judged = ~np.isnan(gains)
    unscored = {"judge_failed": int((~judged).sum())} if not judged.all() else {}
    share = estimate_mean((gains[judged] + 1) / 2, pairing.groups[judged], unscored)
    wins, ties, losses = (int((gains == gain).sum()) for gain in (1, 0, -1))
    return Preference([judge.name for judge in judges], wins, ties, losses, share)


async def _both_orders(ledger: Ledger, pair: tuple[Case, Case]) -> Picks:
    case, answers = pair[0], (pair[0].answer or "", pair[1].answer or "")
    asked = [PreferenceQuestion(case.question, case.history, case.reference, *o) for o in (answers, answers[::-1])]
    try:
        forward, backward = await asyncio.gather(*map(ledger.ask, asked))
    except JudgeFailedError:
        return None
    return forward.winner, backward.winner


def _gain(old: Case, new: Case, votes: list[tuple[str, str]] | None, judges: int) -> float:
    if votes is None:
        return float(new.replied) - float(old.replied)
    return float(np.sign(sum(_CANDIDATE_GAIN.get(vote, 0) for vote in votes))) if 2 * len(votes) >= judges else np.nan
