"""A run's results as they stand now: its stored table, read with today's calibrator and labels."""

import io
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from ragvet.calibration.calibrator import DIMENSIONS, Calibrator
from ragvet.calibration.consensus import Consensus
from ragvet.calibration.panel import TIES, Panel
from ragvet.calibration.review import Round, certify
from ragvet.calibration.training import current_calibrator
from ragvet.cases.labels import VERDICTS
from ragvet.diagnosis.causes import with_causes
from ragvet.evaluation.rows import OPINION
from ragvet.stats.corrected import Corrected, correct_rate
from ragvet.stats.estimates import Floats, Groups, Mask
from ragvet.store.database import Database
from ragvet.store.labels import load_draws, load_labels
from ragvet.store.runs import RunRecord, find_record, find_run

# Fewer labels than this would replace a precise guess with a vague one.
FEWEST_TO_CORRECT = 10


@dataclass(frozen=True)
class Results:
    """`without` names model families whose judges are left out."""

    record: RunRecord
    stored: pl.DataFrame
    calibrator: Calibrator
    consensus: Consensus
    rounds: list[Round]
    without: Collection[str] = ()

    @cached_property
    def panel(self) -> Panel:
        names = [name for name in self.stored.columns if name.startswith(OPINION)]
        opinions = {name.removeprefix(OPINION): self.stored[name].struct.unnest() for name in names}
        return Panel(opinions, self.record.about.families, self.stored["author"], self.without)

    @cached_property
    def groups(self) -> Groups:
        return self.stored["group"].rank("dense").to_numpy()

    def weights(self, rows: Mask | slice = slice(None)) -> Floats | None:
        """For judged traffic, how many interactions each of these cases stands for."""
        return self.stored["live_weight"].to_numpy()[rows] if "live_weight" in self.stored else None

    @cached_property
    def people(self) -> dict[str, Floats]:
        """People's verdict on each case, by name, or NaN."""
        return {name: self.consensus.outcomes(name, self.stored["content"]) for name in VERDICTS}

    @cached_property
    def labelled(self) -> Mask:
        return np.asarray(np.any([~np.isnan(outcomes) for outcomes in self.people.values()], axis=0))

    @cached_property
    def drawn(self) -> Mask:
        return np.isin(np.arange(self.stored.height), [at for one in self.rounds for at in one.drawn])

    @cached_property
    def table(self) -> pl.DataFrame:
        """The judges' verdicts and causes. A person's label settles a tie, and overrides nothing else here."""
        return self._decided({name: pl.col(f"tie_{name}") for name in VERDICTS})

    @cached_property
    def table_by_people(self) -> pl.DataFrame:
        """The same, with people's verdicts wherever they gave one."""
        return self._decided({name: pl.col(name).is_not_null() | pl.col(f"tie_{name}") for name in VERDICTS})

    def certified(self, name: str) -> tuple[Floats, Floats, int]:
        """See `certify`. Only labels that were drawn from this run count."""
        return certify(self.rounds, self.people[name], ~np.isnan(self.chances(name)))

    def chances(self, name: str) -> Floats:
        """The probability of a pass on each case, and NaN where the verdict does not apply."""
        if name in DIMENSIONS:
            return self.table[f"p_{name}"].to_numpy()
        verdicts = self._judged[name].cast(pl.Float64).to_numpy()
        return np.where(self._judged[f"tie_{name}"].to_numpy(), 0.5, 0.05 + 0.9 * verdicts)

    def corrected(self, name: str) -> Corrected | None:
        """The rate over the cases that it applies to, corrected by labels, if enough were drawn."""
        if name not in self._corrected:
            self._corrected[name] = self._correct(name)
        return self._corrected[name]

    @cached_property
    def _corrected(self) -> dict[str, Corrected | None]:
        return {}

    def _correct(self, name: str) -> Corrected | None:
        if not self.rounds or name not in VERDICTS:
            return None
        outcomes, chances, count = self.certified(name)
        applies = ~np.isnan(probabilities := self.chances(name))
        weights = self.weights(applies)
        if count < min(FEWEST_TO_CORRECT, max(applies.sum(), 1)) or (weights is not None and not weights.any()):
            return None
        return correct_rate(probabilities[applies], outcomes[applies], chances[applies], self.groups[applies], weights)

    @cached_property
    def _judged(self) -> pl.DataFrame:
        return self.stored.drop(pl.selectors.starts_with(OPINION)).hstack(self.panel.decide(self.calibrator))

    def _decided(self, overridden: dict[str, pl.Expr]) -> pl.DataFrame:
        table = self._judged
        for name, where in overridden.items():
            label = pl.lit(pl.Series(self.people[name], nan_to_null=True).cast(pl.Boolean))
            table = table.with_columns(
                pl.when(where & label.is_not_null()).then(label).otherwise(name).alias(name),
                pl.col(f"tie_{name}") & label.is_null(),
                label.alias(f"label_{name}"),
            )
        return with_causes(table, TIES)


def load_results(database: Database, name_or_id: str, earlier: Results | None = None) -> Results:
    """`earlier` results of the same run, whose table has not been written since, spare reading it again."""
    record, stored = (find_record(database, name_or_id), earlier.stored) if earlier else find_run(database, name_or_id)
    rounds = [Round(**np.load(io.BytesIO(body))) for body in load_draws(database, record.id)]
    # A run of traffic grows, and its newer cases had no chance in earlier draws.
    rounds = [replace(one, chances=np.pad(one.chances, (0, stored.height - len(one.chances)))) for one in rounds]
    calibrator = current_calibrator(database, record.about.fingerprint)
    results = Results(record, stored, calibrator, Consensus(load_labels(database)), rounds)
    vars(results).update(
        {name: vars(earlier)[name] for name in ("panel", "groups") if earlier and name in vars(earlier)}
    )
    return results
