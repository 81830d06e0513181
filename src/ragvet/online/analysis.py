"""From an experiment's interactions to its result. Nothing here reads the store or the clock."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from ragvet.online.signals import OWN, SIGNALS
from ragvet.report.experiment import Difference, ExperimentResult, FixedHorizon, Outcome, Split, Variant
from ragvet.stats.estimates import Estimate, Floats, estimate_mean
from ragvet.stats.sequential import RISK, Cells, Contrast, contrast, mismatch_log_odds

SPLIT_RISK = 0.001
# A difference within five points, or for a number within 5% of control's level, is not worth waiting for.
MARGIN = 0.05
_OF_LLM = re.compile(
    r"(llm|generator|generation|prompt)([._-].*)?|model([._-]?name)?|temperature|top_p|max_(output_)?tokens"
    r"|(system|answer)_prompt|reasoning_effort"
)


class _Metric(NamedTuple):
    """For each cell: its total, what that is a total over, and how many interactions went into it."""

    totals: Floats
    counts: Floats
    is_rate: bool
    events: Floats


class Analysis:
    """`rows` has `user`, `variant`, `stage` and `time`, and a column for each signal that is known.

    `quality` comes with a `weight`. `shares` are each stage's planned ones, if they are known. Users who are first
    seen in a row marked `early` may have been assigned by the stage before, so the split's check passes over them.
    Where the candidate `may_come_late`, as a deployment takes time, it also excuses those from before its first user.
    """

    def __init__(
        self,
        rows: pl.DataFrame,
        variants: Sequence[str],
        shares: Sequence[Mapping[str, float]],
        *,
        may_come_late: bool = False,
    ) -> None:
        self._may_come_late = may_come_late
        self.variants, self._shares = list(variants), shares
        self._strays = rows.height
        self._rows = rows.with_columns(
            arm=pl.col("variant").cast(pl.Enum(variants), strict=False).to_physical().cast(pl.Int64)
        ).drop_nulls("arm")
        self._strays -= self._rows.height
        self._signals = [name for name in rows.columns if name in SIGNALS or name.startswith(OWN)]
        self._signals.sort(key=lambda name: [*SIGNALS, name].index(name))

    def contrast(self, metric: str, arm: int = 1) -> Contrast | None:
        if metric not in self._metrics:
            return None
        totals, counts, is_rate, events = self._metrics[metric]
        # A monitor or a shared id would drown the rest, so nobody counts for more than five busy users.
        most = max(5 * np.quantile(events[events > 0], 0.9), 10) if events.max(initial=0) > 10 else 10
        totals, counts = (sums * (most / np.maximum(events, most)) for sums in (totals, counts))
        users, stages, arms = (self._cells[name].to_numpy() for name in ("person", "stage", "arm"))
        kept = np.flatnonzero((counts > 0) & ((arms == 0) | (arms == arm)))
        return contrast(Cells(users[kept], stages[kept], arms[kept] > 0, totals[kept], counts[kept]), is_rate=is_rate)

    def exposure(self, metric: str, stage: int) -> int:
        """How many users have this metric in this stage, in whichever arm has fewer."""
        if metric not in self._metrics:
            return 0
        seen = self._cells.filter(self._metrics[metric].counts > 0, stage=stage)["arm"].to_numpy()
        return int(np.bincount(seen, minlength=len(self.variants)).min())

    def has_traffic(self, stage: int) -> bool:
        return self._cells.filter(stage=stage)["arm"].n_unique() == len(self.variants)

    @cached_property
    def split(self) -> Split | None:
        """Each user counts once, in the stage that they entered in."""
        if not self._shares:
            return None
        entries = self._cells.filter(pl.col("first") == pl.col("first").min().over("person"), ~pl.col("early"))
        split = self._check_split(entries)
        if split.broken and self._may_come_late:
            came = pl.col("first").filter(pl.col("arm") > 0).min()
            return (
                split
                if self._check_split(entries.filter(pl.col("first") >= came)).broken
                else replace(split, broken=False)
            )
        return split

    def _check_split(self, entries: pl.DataFrame) -> Split:
        cell = entries["stage"].to_numpy() * len(self.variants) + entries["arm"].to_numpy()
        counts = np.bincount(cell, minlength=len(self._shares) * len(self.variants)).reshape(len(self._shares), -1)
        shares = np.array([[planned[name] for name in self.variants] for planned in self._shares])
        odds = sum(map(mismatch_log_odds, counts.tolist(), shares.tolist()))
        seen, expected = counts.sum(axis=0).tolist(), (counts.sum(axis=1) @ shares).tolist()
        by_name = (dict(zip(self.variants, numbers, strict=True)) for numbers in (seen, expected))
        return Split(odds >= -math.log(SPLIT_RISK), *by_name)

    def result(self, name: str, settings: Mapping[str, dict[str, str]], *, running: bool) -> ExperimentResult:
        by_arm = self._cells.group_by("arm").agg(pl.col("person").n_unique(), pl.col("len").sum())
        sizes = {arm: (users, interactions) for arm, users, interactions in by_arm.iter_rows()}
        declared = [settings.get(variant, {}) for variant in self.variants]
        changed = sorted({key for one in declared for key in one if len({other.get(key) for other in declared}) > 1})
        notes = [f"Interactions with no variant, or an unknown one, are left out: {self._strays:,}."] * bool(
            self._strays
        )
        if mixed := self._cells.filter(pl.len().over("person", "stage") > 1)["person"].n_unique():
            notes.append(f"Users who met several variants within one stage, which blurs any difference: {mixed:,}.")
        return ExperimentResult(
            name=name,
            running=running,
            stages=self._cells["stage"].n_unique(),
            variants={v: Variant(*sizes.get(arm, (0, 0)), declared[arm]) for arm, v in enumerate(self.variants)},
            metrics={metric: self._outcome(metric) for metric in self._metrics},
            split=self.split,
            changed=changed,
            confined_to_llm=all(_OF_LLM.fullmatch(key.lower()) for key in changed) if changed else None,
            notes=notes,
        )

    @cached_property
    def _cells(self) -> pl.DataFrame:
        """Each user's sums in each stage and arm. `person` numbers the users from 0."""
        sums = [
            pl.col(self._signals).count().name.suffix("/n"),
            pl.col([name for name in self._signals if name != "quality"]).sum(),
        ]
        if "quality" in self._signals:
            sums += [(pl.col("quality") * pl.col("weight")).sum(), pl.col("weight").sum()]
        cells = self._rows.group_by("user", "stage", "arm", maintain_order=True).agg(
            *sums, pl.len(), first=pl.col("time").min(), early=pl.col("early").any()
        )
        return cells.with_columns(person=pl.col("user").rank("dense").cast(pl.Int64) - 1)

    @cached_property
    def _metrics(self) -> dict[str, _Metric]:
        metrics = {}
        for name in self._signals:
            columns = name, f"{name}/n", "weight" if name == "quality" else f"{name}/n"
            totals, events, counts = (self._cells[column].cast(pl.Float64).to_numpy() for column in columns)
            if name in SIGNALS:
                metrics[name] = _Metric(totals, counts, True, events)
            elif counts.any():
                is_rate, ones = self._rows[name].drop_nulls().is_in([0.0, 1.0]).all(), np.ones(len(totals))
                metrics[name.removeprefix(OWN)] = _Metric(totals, counts, is_rate, events)
                if (counts != 1).any():
                    metrics[f"{name.removeprefix(OWN)}_per_user"] = _Metric(totals, ones, False, ones)
        return metrics

    def _outcome(self, metric: str) -> Outcome:
        totals, counts, is_rate, _ = self._metrics[metric]
        users, arms = self._cells["person"].to_numpy(), self._cells["arm"].to_numpy()
        levels, differences = dict[str, Estimate](), {}
        for arm, variant in enumerate(self.variants):
            kept = np.flatnonzero((arms == arm) & (counts > 0))
            levels[variant] = estimate_mean(totals[kept] / counts[kept], users[kept], weights=counts[kept])
            if arm and (found := self.contrast(metric, arm)):
                margin = MARGIN * (1 if is_rate else abs(levels[self.variants[0]].value or 0))
                differences[variant] = self._difference(metric, found, margin, int(users.max()) + 1)
        return Outcome(is_rate, levels, differences)

    def _difference(self, metric: str, found: Contrast, margin: float, users: int) -> Difference:
        risk = RISK / (len(self.variants) - 1)
        (low, high), fixed = found.bounds(risk), FixedHorizon(found.value, found.value, float(not found.value))
        if self._metrics[metric].is_rate:
            low, high = max(low, -1), min(high, 1)
        if found.error:
            half = float(stdtrit(found.degrees, 1 - RISK / 2)) * found.error
            chance = 2 * float(stdtr(found.degrees, -abs(found.value) / found.error))
            fixed = FixedHorizon(found.value - half, found.value + half, chance)
        if low > 0 or high < 0:
            better = SIGNALS[metric].better * found.value if metric in SIGNALS else 0
            if better:
                return Difference(found.value, low, high, "better" if better > 0 else "worse", None, fixed)
            return Difference(found.value, low, high, "higher" if low > 0 else "lower", None, fixed)
        if -margin <= low <= high <= margin:
            return Difference(found.value, low, high, "no real difference", None, fixed)
        # It is settled once the interval leaves out zero, or fits within the margin.
        reach = max(abs(found.value), margin - abs(found.value))
        needed = math.ceil(users * (found.size_to_resolve(reach, risk) / found.size - 1)) if reach > 1e-12 else None
        return Difference(found.value, low, high, "undecided", needed, fixed)
