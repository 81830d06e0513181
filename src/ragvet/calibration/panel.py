"""A panel of judges: it averages their scores and votes on their verdicts. One judge is a panel of one."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from ragvet.calibration.calibrator import DIMENSIONS, Calibrator, majority
from ragvet.scores import Status
from ragvet.stats.estimates import Floats

# A tie on one of these could change the cause, so it goes to review. Other facts only choose a detail.
_DECISIVE = ("retrieved", "abstained", "agrees")
TIES = (*_DECISIVE, *DIMENSIONS)


class Panel:
    """`opinions` has each judge's table, with a row for each case. `authors` is the family that wrote each answer."""

    def __init__(
        self,
        opinions: Mapping[str, pl.DataFrame],
        families: Mapping[str, str],
        authors: pl.Series,
        without: Collection[str] = (),
    ) -> None:
        self.opinions = dict(sorted(opinions.items()))
        working = np.column_stack([~opinion["judge_failed"].to_numpy() for opinion in self.opinions.values()])
        self.own_family = np.column_stack(
            [authors.eq_missing(families.get(name, "")).to_numpy() for name in self.opinions]
        )
        impartial = ~self.own_family & np.array([families.get(name) not in without for name in self.opinions])
        # A judge votes on its own family's answers only when no other can.
        seated = np.where((impartial & working).any(axis=1, keepdims=True), impartial, True)
        self.voting = seated & working
        self.quorate = 2 * self.voting.sum(axis=1) >= seated.sum(axis=1)
        self.voting &= self.quorate[:, None]

    def column(self, name: str) -> Floats:
        """A column for each judge, voting or not, with NaN where it has no value."""
        absent = pl.repeat(None, len(self.voting), dtype=pl.Float64, eager=True)
        return np.column_stack(
            [o.get_column(name, default=absent).cast(pl.Float64).to_numpy() for o in self.opinions.values()]
        )

    def votes(self, name: str) -> Floats:
        """A lone judge has nobody to defer to, so what it did find counts even where it failed at something else."""
        return self.column(name) if len(self.opinions) == 1 else np.where(self.voting, self.column(name), np.nan)

    def decide(self, calibrator: Calibrator) -> pl.DataFrame:
        """One table like a judge's, with verdicts, and a `tie_…` column for each verdict that could be tied."""
        table = self._merged()
        for name in DIMENSIONS:
            votes = self.votes(f"p_{name}")
            status = table.get_column(f"p_{name}_status", default=pl.Series([Status.NOT_APPLICABLE.value] * len(votes)))
            scored = (status == Status.SCORED.value).to_numpy()
            fit = calibrator.fits.get(name)
            chances = fit(votes) if fit and fit.adopted else majority(votes)
            tied = scored & np.isnan(chances)
            chances = np.where(scored, np.where(tied, 0.5, chances), np.nan)
            table = table.with_columns(
                pl.Series(f"p_{name}", chances, nan_to_null=True),
                status.alias(f"p_{name}_status"),
                pl.Series(name, np.where(scored & ~tied, chances >= 0.5, np.nan), nan_to_null=True).cast(pl.Boolean),
                pl.Series(f"tie_{name}", tied),
            )
        return table

    def _merged(self) -> pl.DataFrame:
        first, *others = self.opinions.values()
        if not others:
            return first.with_columns(pl.lit(False).alias(f"tie_{name}") for name in _DECISIVE)
        columns = [pl.Series("judge_failed", ~self.quorate)]
        for name, kind in first.schema.items():
            if f"{name}_status" in first:
                columns += self._average(name)
            elif kind == pl.Boolean and name != "judge_failed":
                votes = self.votes(name)
                # What labels decide, every judge reports alike, whether or not it failed.
                votes = (
                    np.where(self.quorate[:, None], votes, self.column(name))
                    if name in ("replied", "retrieved")
                    else votes
                )
                count, yes = (~np.isnan(votes)).sum(axis=1), np.nansum(votes, axis=1)
                tied = (count > 0) & (2 * yes == count) & (name in _DECISIVE)
                verdicts = np.where((count == 0) | tied, np.nan, 2 * yes >= count)
                columns.append(pl.Series(name, verdicts, nan_to_null=True).cast(pl.Boolean))
                columns += [pl.Series(f"tie_{name}", tied)] if name in _DECISIVE else []
        return pl.DataFrame(columns)

    def _average(self, name: str) -> list[pl.Series]:
        """The mean over the judges that scored the case, unless more of them found that the answer declines."""
        values = self.votes(name)
        statuses = np.column_stack([o[f"{name}_status"].to_numpy() for o in self.opinions.values()])
        scored, abstained = ~np.isnan(values), self.voting & (statuses == Status.ABSTAINED.value)
        has_score = scored.any(axis=1) & (scored.sum(axis=1) >= abstained.sum(axis=1))
        # The status and the note come from a judge on the winning side.
        failed = statuses == Status.JUDGE_FAILED.value
        side = np.select(
            [has_score[:, None], abstained.any(axis=1)[:, None], self.quorate[:, None]],
            [scored, abstained, self.voting],
            failed,
        )
        speaker, rows = side.argmax(axis=1), np.arange(len(values))
        status = np.where(self.quorate, statuses[rows, speaker], Status.JUDGE_FAILED.value)
        notes = pl.concat([o[f"{name}_note"] for o in self.opinions.values()]).gather(speaker * len(rows) + rows)
        mean = np.where(has_score, np.nansum(values, axis=1) / np.maximum(scored.sum(axis=1), 1), np.nan)
        return [pl.Series(name, mean, nan_to_null=True), pl.Series(f"{name}_status", status.tolist()), notes]
