"""Writing an experiment to a file, with a row for each interaction and none of its text."""

from pathlib import Path

import polars as pl

from ragvet.cases.columns import Columns, plain_name
from ragvet.online import events
from ragvet.online.experiment_files import OUTCOMES
from ragvet.online.looks import read_rows
from ragvet.online.signals import OWN, SIGNALS
from ragvet.report.files import write_table
from ragvet.settings import Settings
from ragvet.store.database import Database
from ragvet.store.experiments import find_experiment


def export_experiment(database: Database, settings: Settings, name: str, path: Path) -> None:
    rows = read_rows(database, find_experiment(database, name), settings.live.follow_up_seconds).sort("seq")
    user = pl.format("u{}", pl.col("user").reinterpret(signed=False))
    time = pl.from_epoch(pl.col("time") * 1000, "ms").dt.to_string("%FT%T%.3fZ")
    own = pl.selectors.starts_with(OWN).name.map(_exported_name)
    write_table(rows.select(user.alias("user_id"), "variant", "stage", time, *SIGNALS, "weight", own), path)


def _exported_name(column: str) -> str:
    """One that would be taken for another field keeps its prefix."""
    name = column.removeprefix(OWN)
    return column if events.field_of(name) or plain_name(name) in OUTCOMES or Columns({}).knows(name) else name
