"""A finished run, as users hold it."""

from functools import cached_property
from os import PathLike
from pathlib import Path

import polars as pl

from ragvet.diagnosis.tree import PASS, SMALL_TALK
from ragvet.errors import InputError
from ragvet.evaluation.summarize import summarize
from ragvet.judges.findings import Findings
from ragvet.judges.questions import FINDINGS
from ragvet.report.case import CaseReport
from ragvet.report.files import write_table
from ragvet.report.summary import Summary
from ragvet.settings import load_settings
from ragvet.store.database import Database
from ragvet.store.findings import load_findings
from ragvet.store.runs import find_run, load_case


class Run:
    def __init__(self, database: Database, name_or_id: str) -> None:
        self._database = database
        self._record, self._table = find_run(database, name_or_id)
        self.id = self._record.id
        self.name = self._record.name

    @cached_property
    def summary(self) -> Summary:
        return summarize(self._record, self._table)

    @property
    def cases(self) -> pl.DataFrame:
        """A row for each case: its scores, their statuses, its verdicts and its cause."""
        return self._table.drop(pl.selectors.matches(r"^p_\w+_(status|note)$"))

    def case(self, case_id: str | int) -> CaseReport:
        """One case with its findings."""
        rows = self.cases.filter(pl.col("id") == str(case_id))
        if rows.is_empty():
            raise InputError(f"The run has no case '{case_id}'. Its ids look like '{self._table['id'][0]}'.")
        with self._database as database:
            case, trail = load_case(database, self.id, str(case_id))
            bodies = load_findings(database, trail.keys.values())
        findings = Findings(failures=trail.failures)
        for kind, key in trail.keys.items():
            if kind not in trail.failures:
                setattr(findings, kind, FINDINGS[kind].model_validate_json(bodies[key]))
        return CaseReport(case, findings, rows.row(0, named=True))

    def worst(self, count: int = 3) -> list[CaseReport]:
        """The clearest failure of each leading cause."""
        failed = self._table.filter(~pl.col("cause").is_in([PASS.name, SMALL_TALK.name, "undiagnosed"]))
        doubt = pl.min_horizontal(pl.col("retrieved").cast(pl.Float64), pl.selectors.matches(r"^p_[a-z]+$"))
        ordered = failed.sort(doubt, maintain_order=True).sort(
            pl.int_range(pl.len()).over("cause"), -pl.len().over("cause").cast(pl.Int64), maintain_order=True
        )
        return [self.case(case_id) for case_id in ordered["id"].head(count)]

    def write(self, path: str | PathLike[str]) -> None:
        """Write `cases` in the format that the extension names."""
        write_table(self.cases, Path(path))

    def __repr__(self) -> str:
        return repr(self.summary)


def load_run(name_or_id: str) -> Run:
    """A stored run, by its name or its id."""
    with Database(load_settings().db) as database:
        return Run(database, name_or_id)
