"""Lining two runs up case by case, and refusing to when the comparison would mislead."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from ragvet.cases.labels import VERDICTS
from ragvet.diagnosis import judged_retrieval
from ragvet.errors import InputError
from ragvet.evaluation.results import Results
from ragvet.evaluation.run import Run
from ragvet.generation import metrics
from ragvet.scores import Status
from ragvet.stats.estimates import Floats, Groups, Mask
from ragvet.stats.paired import Paired


@dataclass(frozen=True)
class Measured:
    """One metric in both runs. `cautious` also counts each case that the judge lost on the candidate as a failure."""

    baseline: float
    candidate: float
    change: Paired
    cautious: Paired
    by_people: bool = False


class Pairing:
    """`old` and `new` are the runs' tables, cut to the cases that they share and in the same order."""

    def __init__(self, baseline: Run, candidate: Run, shared: bool) -> None:
        self.baseline, self.candidate = baseline, candidate
        _check_judges(baseline, candidate)
        authors = {
            family for run in (baseline, candidate) for family in run.results.stored["author"].unique() if family
        }
        self.authors = authors
        calibrator = max((run.results.calibrator for run in (baseline, candidate)), key=lambda one: one.version)
        self.left_out = [judge for judge, family in baseline.results.record.about.families.items() if family in authors]
        self._results = [
            replace(results, without=authors, calibrator=calibrator)
            if self.left_out or results.calibrator != calibrator
            else results
            for results in (baseline.results, candidate.results)
        ]

        keys = [results.stored.select("id", "asked").with_row_index() for results in self._results]
        matched = keys[0].join(keys[1], on=["id", "asked"], maintain_order="left")
        self._rows = [matched["index"].to_numpy(), matched["index_right"].to_numpy()]
        self.only_baseline, self.only_candidate = (key.height - matched.height for key in keys)
        if not matched.height or (not shared and (self.only_baseline or self.only_candidate)):
            raise InputError(self._mismatch(matched.height))
        self.old, self.new = (results.table[rows] for results, rows in zip(self._results, self._rows, strict=True))
        self.groups: Groups = self._results[0].groups[self._rows[0]]
        self.same_passages: Mask = (self.old["passages"] == self.new["passages"]).to_numpy()

    @cached_property
    def unjudged(self) -> Mask:
        """Cases that lack some score or verdict in either run because of the judge."""
        failed = pl.any_horizontal("judge_failed", pl.selectors.ends_with("_status") == Status.JUDGE_FAILED.value)
        lost = failed | pl.col("cause_detail").eq_missing("review")
        old, new = (table.select(lost).to_series().to_numpy() for table in (self.old, self.new))
        return np.asarray(old | new | self._other_voters)

    @cached_property
    def missing(self) -> list[str]:
        """The baseline's own metrics that the candidate was not evaluated on."""
        before, after = (results.record.about for results in self._results)
        changed = [name for name, text in before.criteria.items() if after.criteria.get(name) != text]
        return changed + [name for name in before.functions if name not in after.functions]

    @cached_property
    def _other_voters(self) -> Mask:
        """A panel that has lost a judge is another judge."""
        old, new = (results.panel.voting[rows] for results, rows in zip(self._results, self._rows, strict=True))
        return np.asarray((old != new).any(axis=1) & (old.shape[1] > 1))

    @cached_property
    def rates(self) -> dict[str, Measured]:
        rates = {name: found for name in VERDICTS if (found := self._rate(name))}
        # A refusal and an invention both fail `faithful`, so trading one for the other needs a rate of its own.
        if "faithful" in rates and any(table["abstained"].any() for table in (self.old, self.new)):
            old, new = ((_outcomes(table, "faithful") != 0)[~self.unjudged] * 1.0 for table in (self.old, self.new))
            if len(old):
                change = Paired(new - old, self.groups[~self.unjudged])
                rates["not_unfaithful"] = Measured(float(old.mean()), float(new.mean()), change, change)
        return rates

    @cached_property
    def retrieval(self) -> dict[str, Measured]:
        return self._scores([*self._results[0].record.about.measures, *judged_retrieval.METRICS])

    @cached_property
    def generation(self) -> dict[str, Measured]:
        about = self._results[0].record.about
        custom = [name for name in (*about.criteria, *about.functions) if name not in self.missing]
        return self._scores([*metrics.METRICS, *custom])

    def _scores(self, names: list[str]) -> dict[str, Measured]:
        found = {}
        for name in (name for name in names if name in self.old and name in self.new):
            old, new = self.old[name].to_numpy(), self.new[name].to_numpy()
            if name == "citation_recall" and not np.isnan(old).all():  # A candidate that never cites has stopped.
                new = np.where(self.new["citation_recall_note"].eq_missing(metrics.UNCITED.note).to_numpy(), 0, new)
            if (both := ~np.isnan(old + new) & self._comparable(name)).any():
                change = Paired((new - old)[both], self.groups[both])
                found[name] = Measured(float(old[both].mean()), float(new[both].mean()), change, change)
        return found

    def _comparable(self, name: str) -> Mask:
        """Key points that were written from the passages differ when the passages do."""
        if name not in ("completeness", "complete"):
            return np.ones(len(self.groups), bool)
        return np.asarray(self.same_passages | self.old["has_points"].to_numpy())

    def _rate(self, name: str) -> Measured | None:
        """A run that has no verdict where the other has one fails that case: it crashed, declined or said nothing."""
        old, new = _outcomes(self.old, name), _outcomes(self.new, name)
        old_lost, new_lost = (
            (t[name].is_null() & (t["judge_failed"] | t[f"tie_{name}"] | t["tie_abstained"])).to_numpy()
            for t in (self.old, self.new)
        )
        new_lost = new_lost | self._other_voters
        applies = ~(np.isnan(old) & np.isnan(new)) & self._comparable(name) & ~old_lost
        has_verdicts = any(table[name].is_not_null().any() for table in (self.old, self.new))
        if not has_verdicts or not (both := applies & ~new_lost).any():
            return None
        corrected = [self._corrected(side, name) for side in (0, 1)]
        by_people = all(values is not None for values in corrected)
        if corrected[0] is not None and corrected[1] is not None:
            old, new = (
                np.where(np.isnan(corrected[0]), old, corrected[0]),
                np.where(np.isnan(corrected[1]), new, corrected[1]),
            )
            # People would say the same of the same answer, so only answers that differ can move the rate.
            new = np.where((self.old["content"] == self.new["content"]).to_numpy(), old, new)
        old, new = np.nan_to_num(old), np.nan_to_num(new)
        cautious = Paired(np.where(new_lost, -old, new - old)[applies], self.groups[applies])
        change = Paired((new - old)[both], self.groups[both])
        return Measured(float(old[both].mean()), float(new[both].mean()), change, cautious, by_people)

    def _corrected(self, side: int, name: str) -> Floats | None:
        results: Results = self._results[side]
        if not (corrected := results.corrected(name)):
            return None
        values = results.chances(name).copy()
        values[~np.isnan(values)] = corrected.values
        return np.asarray(values[self._rows[side]])

    def _mismatch(self, shared: int) -> str:
        names = [run.results.record.about.dataset or run.name for run in (self.baseline, self.candidate)]
        cure = f", or compare the {shared:,} that they share with --shared" if shared else ""
        return (
            f"{names[0]} and {names[1]} are not the same cases: {self.only_baseline:,} are only in the baseline and "
            f"{self.only_candidate:,} only in the candidate, counting those whose question or labels changed. "
            f"Evaluate both systems on one version{cure}."
        )


def _outcomes(table: pl.DataFrame, name: str) -> Floats:
    """1, 0, or NaN. For an unanswerable question, declining is the faithful answer."""
    unanswerable = pl.col("answerable").eq_missing(False)
    outcome = pl.when(unanswerable).then(pl.col("abstained") if name == "faithful" else None).otherwise(name)
    return table.select(outcome.cast(pl.Float64)).to_series().to_numpy()


def _check_judges(baseline: Run, candidate: Run) -> None:
    before, after = (run.results.record.about.judges for run in (baseline, candidate))
    if before != after:
        shown = [
            ", ".join(f"{name} {mark[:6]}" for name, mark in judges.items()) or "no judge" for judges in (before, after)
        ]
        raise InputError(
            f"The runs had different judges ({shown[0]} against {shown[1]}), so a difference could be the judge's. "
            "Evaluate both with the same --judge, model and prompts."
        )
