"""A finished run, as users hold it."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ragvet.calibration.calibrator import DIMENSIONS
from ragvet.errors import NotFoundError
from ragvet.evaluation.results import Results, load_results
from ragvet.evaluation.summarize import UNRANKED, summarize
from ragvet.judges.findings import Findings
from ragvet.judges.questions import FINDINGS
from ragvet.report.case import CaseReport
from ragvet.report.files import write_table
from ragvet.report.summary import Summary
from ragvet.settings import load_settings
from ragvet.store.database import Database
from ragvet.store.datasets import list_versions
from ragvet.store.exchange import export_run, import_run
from ragvet.store.experiments import running_on
from ragvet.store.findings import load_calls, load_findings, load_usage
from ragvet.store.marks import read_mark
from ragvet.store.run_cases import load_case
from ragvet.store.runs import RunRecord, id_of_run

_TRAILING = (
    *(f"p_{name}" for name in DIMENSIONS),
    *("retrieved", "abstained", *DIMENSIONS, "agrees"),
    *("cause", "cause_detail", "cause_evidence", "cause_chunk", "label_gap", "latency_ms", "group", "tags"),
)


class Run:
    def __init__(self, database: Database, results: Results, name: str | None = None) -> None:
        self.database, self.results = database, results
        self.id = results.record.id
        self.name = name or results.record.name or self.id

    @cached_property
    def summary(self) -> Summary:
        with self.database as database:
            return summarize(self.results, self.name, load_usage(database, self.id), self.stale_notes())

    @cached_property
    def cases(self) -> pl.DataFrame:
        """A row for each case: its scores, their statuses, its verdicts and its cause."""
        table = self.results.table
        scores = [name for name in table.columns if f"{name}_status" in table and not name.startswith("p_")]
        columns = [column for name in scores for column in (name, f"{name}_status", f"{name}_note") if column in table]
        labels = [name for name in table.columns if name.startswith("label_") and table[name].is_not_null().any()]
        columns += [name for name in ("ranking_note", "live_time", "live_weight", "live_variant") if name in table]
        return table.select(list(dict.fromkeys(["id", *columns, *_TRAILING, *labels])))

    def case(self, case_id: str | int) -> CaseReport:
        """One case with its findings. For a panel, those of the most confident judge in the majority."""
        position = self.cases["id"].index_of(str(case_id))
        if position is None:
            raise NotFoundError(f"The run has no case '{case_id}'. Its ids look like '{self.cases['id'][0]}'.")
        row, panel = self.cases.row(position, named=True), self.results.panel
        votes = {
            judge: {name: opinion[f"p_{name}"][position] for name in DIMENSIONS}
            for judge, opinion in panel.opinions.items()
            if judge
        }
        with self.database as database:
            case, trails = load_case(database, self.id, str(case_id))
            bodies = load_findings(database, [key for trail in trails.values() for key in trail.keys.values()])
        by_judge = {judge: Findings(failures=trail.failures) for judge, trail in trails.items()}
        for judge, trail in trails.items():
            for kind, key in trail.keys.items():
                if kind not in trail.failures and key in bodies:  # A finding may have been erased with a user's data.
                    setattr(by_judge[judge], kind, FINDINGS[kind].model_validate_json(bodies[key]))
        if not trails:
            return CaseReport(case, Findings(), row, votes, {})
        lean = -1 if row["faithful"] is False else 1
        confidence = [lean * (vote["faithful"] or 0.5) for vote in votes.values()]
        speaker = list(votes)[int(np.lexsort((confidence, panel.voting[position]))[-1])]
        return CaseReport(case, by_judge[speaker], row, votes, by_judge)

    def calls(self, case_id: str | int) -> list[dict[str, Any]]:
        """Every request to an LLM judge about a case, with its reply."""
        with self.database as database:
            _, trails = load_case(database, self.id, self.case(case_id).case.id)
            return load_calls(database, [key for trail in trails.values() for key in trail.keys.values()])

    def worst(self, count: int = 3) -> list[CaseReport]:
        """The clearest failure of each leading cause."""
        return [self.case(case_id) for case_id in self.failures["id"].head(count)]

    @cached_property
    def failures(self) -> pl.DataFrame:
        """The failing cases: the clearest of each cause in turn, commonest cause first."""
        doubt = pl.min_horizontal(pl.col("retrieved").cast(pl.Float64), *(f"p_{name}" for name in DIMENSIONS))
        failed = self.cases.select("id", "cause", "cause_detail", doubt.alias("doubt")).filter(
            ~pl.col("cause").is_in(UNRANKED)
        )
        return failed.sort("doubt", maintain_order=True).sort(
            pl.int_range(pl.len()).over("cause"), -pl.len().over("cause").cast(pl.Int64), maintain_order=True
        )

    def write(self, path: str | PathLike[str]) -> None:
        """Write `cases` in the format that the extension names."""
        write_table(self.cases, Path(path))

    def write_html(self, path: str | PathLike[str], language: str | None = None) -> None:
        """Write a report that needs no other file. The language, "en" or "ko", is by default that of the questions."""
        from ragvet.report.html.files import MOST_CASES, write_run_report

        turn = pl.int_range(pl.len()).over("cause", "cause_detail")
        shown = self.failures.sort(turn, maintain_order=True)["id"].head(MOST_CASES)
        passing = self.cases.filter(pl.col("cause").is_in(UNRANKED))["id"].head(MOST_CASES - len(shown))
        write_run_report(self.summary, map(self.case, [*shown, *passing]), Path(path), language)

    def export(self, path: str | PathLike[str]) -> None:
        """Write the whole run as one file, which any command takes as a run."""
        with self.database as database:
            export_run(database, self.results.record, set(self.results.stored["content"]), Path(path))

    def __repr__(self) -> str:
        return repr(self.summary)

    def stale_notes(self) -> list[str]:
        about = self.results.record.about
        with self.database as database:
            name = (about.dataset or "").rpartition("@")[0]
            versions = list_versions(database, name)
            running = [one.name for one in running_on(database, about.dataset_hash)]
            overruled = read_mark(database, stale_key(self.results.record))
        notes = [overruled.body] if overruled else []
        if versions and versions[-1].hash != about.dataset_hash:
            notes.append(f"{self.name} is on {about.dataset}, and the eval set has moved on to {versions[-1]}.")
        if notes and running:
            notes.append(f"These running experiments depend on {about.dataset}: {', '.join(running)}.")
        return notes


def stale_key(record: RunRecord) -> str:
    """The mark that says that live traffic overruled a run's eval set, or the run itself if it is from a file."""
    return f"stale:{record.about.dataset_hash or record.id}"


RunLike = Run | str | PathLike[str]


def load_run(run: RunLike) -> Run:
    """A stored run by its name or id, or one in a file from `export`. A Run is read afresh, with any new labels."""
    with run.database if isinstance(run, Run) else Database(load_settings().db) as database:
        run_id, name = (run.id, run.name) if isinstance(run, Run) else (str(run), None)
        if not id_of_run(database, run_id) and Path(run_id).is_file():
            name = run_id
            run_id = import_run(database, Path(run_id))
        return Run(database, load_results(database, run_id), name)
