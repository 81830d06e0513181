"""Drawing a run's cases for people to label, and taking their labels back."""

import getpass
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from ragvet.calibration.calibrator import DIMENSIONS
from ragvet.calibration.review import LABELS_BEFORE_TARGETING, Round, usefulness
from ragvet.cases.case import Case, default_id
from ragvet.cases.labels import Label, read_labels
from ragvet.errors import InputError
from ragvet.evaluation.recalibration import recalibrate, save_round
from ragvet.evaluation.results import Results
from ragvet.evaluation.rows import ERASED
from ragvet.evaluation.run import Run, RunLike, load_run
from ragvet.hashing import digest
from ragvet.report.files import check_destination
from ragvet.report.sheet import write_sheet
from ragvet.stats.estimates import Floats, Groups, Mask
from ragvet.stats.sampling import draw
from ragvet.store.labels import load_labels, save_labels
from ragvet.store.marks import read_mark
from ragvet.store.run_cases import load_case

FREQUENT = "frequent"
"""The mark that gives, by run and case, how many failing questions in traffic are like that case's."""


@dataclass(frozen=True)
class Added:
    """`run` is the run read afresh. Only `drawn` labels correct its rates; all of them train its calibrator."""

    run: Run
    added: int
    unchanged: int
    blank: int
    drawn: int


def next_labels(run: RunLike, count: int, out: str | PathLike[str]) -> list[str]:
    """Draw the cases whose labels would teach most, write them to a sheet, and return their ids."""
    path, run = Path(out), load_run(run)
    check_sheet(path)
    new = choose_round(run, count)
    ids = run.results.stored["id"].gather(new.drawn).to_list()
    with run.database as database:
        write_sheet([load_case(database, run.id, case_id)[0] for case_id in ids], path)
        save_round(database, run.results, new)
    return ids


def check_sheet(path: Path) -> None:
    check_destination(path)
    if path.exists():
        raise InputError(f"{path} exists, and may hold labels. Choose another name, or delete it.")


def choose_round(run: Run, count: int) -> Round:
    results = run.results
    known, available = _standing(results)
    if count < 1 or not available.any():
        raise InputError("Ask for at least one case." if count < 1 else "Every case is already drawn or labelled.")
    with run.database as database:
        frequent = mark.body.get(run.id, {}) if (mark := read_mark(database, FREQUENT)) else {}
    seed = int(digest(results.stored["content"].head(100).to_list(), len(results.rounds))[:8], 16)
    drawn, chances = draw(_usefulness(results, frequent), available, count, seed)
    return Round(drawn, known, chances)


def add_labels(run: RunLike, labels: object, *, random: bool = False, labeller: str | None = None) -> Added:
    """Store labels from a file, frame or dicts, and recalibrate. `random` says that they are a uniform sample."""
    run = load_run(run)
    results = run.results
    contents = dict(results.stored.select("id", "content").iter_rows())
    read, blank = read_labels(labels, contents, labeller or getpass.getuser())
    judged = results.stored["id"].is_in([case_id for case_id, label in read if label.verdicts]).to_numpy()
    undrawn = ~results.drawn
    with run.database as database:
        for position, (case_id, label) in enumerate(read):
            if label.supplied:
                case = load_case(database, run.id, case_id)[0]
                read[position] = case_id, replace(label, question=default_id(case.question, case.history))
        latest: dict[tuple[str, str], Label] = {(old.content, old.labeller): old for old in load_labels(database)}
        new = [label for _, label in read if latest.get((label.content, label.labeller)) != label]
        save_labels(database, new)
        if random and len(sample := np.flatnonzero(judged & undrawn)):
            save_round(database, results, Round(sample, sample[:0], np.full(len(judged), len(sample) / undrawn.sum())))
        fresh = Run(database, recalibrate(database, run.id, results), run.name)
    return Added(fresh, len(new), len(read) - len(new), blank, int((judged & (random | ~undrawn)).sum()))


def label_case(run: Run, case: Case, label: Label) -> None:
    """Store one label, as a person gives it, and recalibrate."""
    with run.database as database:
        save_labels(database, [replace(label, question=default_id(case.question, case.history))])
        recalibrate(database, run.id, run.results)


def _standing(results: Results) -> tuple[Groups, Mask]:
    """The cases that were labelled without being drawn, and which cases are still to be had."""
    taken, labelled = results.drawn, results.labelled
    # A case with no answer leaves nothing to judge, unless the run has no answers and is about retrieval.
    judgeable = (results.table["replied"].ne_missing(False) & (results.stored["content"] != ERASED)).to_numpy()
    return np.flatnonzero(labelled & ~taken), judgeable & ~labelled & ~taken


def _usefulness(results: Results, frequent: Mapping[str, int]) -> Floats:
    calibrated, disputed = [], np.zeros(results.stored.height, bool)
    for name in DIMENSIONS:
        votes, fit = results.panel.votes(f"p_{name}"), results.calibrator.fits.get(name)
        disputed |= (votes >= 0.5).any(axis=1) & (votes < 0.5).any(axis=1)
        if fit and fit.labels >= LABELS_BEFORE_TARGETING:
            calibrated.append(np.where(np.isnan(results.chances(name)), np.nan, fit(votes)))
    alike = pl.col("id").replace_strict(frequent, default=1, return_dtype=pl.Int64) if frequent else 1
    repeats = results.stored.select(pl.max_horizontal(pl.len().over("asked"), alike)).to_series().to_numpy()
    disliked = results.stored["thumbs"].eq_missing("down").to_numpy()
    return usefulness(calibrated, (1.0 + disputed + disliked) * np.minimum(1 + np.log(repeats) / 2, 2))
