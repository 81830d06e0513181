"""A few figures for each run, kept in the store so that a list of runs need not read them all."""

from dataclasses import dataclass

import polars as pl
from pydantic import TypeAdapter

from ragvet.calibration.training import current_calibrator
from ragvet.diagnosis.causes import FAULTLESS
from ragvet.evaluation.results import load_results
from ragvet.stats.estimates import Estimate, estimate_mean
from ragvet.store.database import Database
from ragvet.store.marks import read_mark, write_mark
from ragvet.store.runs import RunRecord


@dataclass(frozen=True)
class Headline:
    """`rates` are the calibrated judge's, with no correction by labels. An undiagnosed case does not pass."""

    rates: dict[str, Estimate]
    top_cause: str | None


_HEADLINE = TypeAdapter(Headline)


def headline_of(database: Database, record: RunRecord) -> Headline:
    if record.status == "unfinished":
        return Headline({}, None)
    key, version = (
        f"headline:{record.id}",
        [record.about.revision, current_calibrator(database, record.about.fingerprint).version],
    )
    if (mark := read_mark(database, key)) and mark.body["version"] == version:
        return _HEADLINE.validate_python(mark.body["headline"])
    results = load_results(database, record.id)
    table, rates = results.table.with_columns(**{"pass": FAULTLESS.fill_null(False)}), {}
    for name in ("pass", "retrieved", "faithful"):
        if (known := table[name].is_not_null().to_numpy()).any():
            values = table[name].cast(pl.Float64).to_numpy()[known]
            rates[name] = estimate_mean(values, results.groups[known], weights=results.weights(known))
    failing = table.with_columns(weight=results.weights() if "live_weight" in table else 1).filter(~pl.col("pass"))
    causes = failing.group_by("cause").agg(pl.col("weight").sum()).sort("weight", "cause")["cause"]
    headline = Headline(
        {name: rate for name, rate in rates.items() if rate.scored}, causes[-1] if len(causes) else None
    )
    write_mark(database, key, {"version": version, "headline": headline})
    return headline
