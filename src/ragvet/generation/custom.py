"""Users' own metrics: criteria in plain language, and Python functions of a case and its findings."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ragvet.cases.case import Case
from ragvet.judges.findings import Findings
from ragvet.scores import Score, judge_failed, not_applicable

Metric = Callable[[Case, Findings], float | None]


@dataclass(frozen=True)
class Custom:
    criteria: Mapping[str, str]
    functions: Mapping[str, Metric]

    @property
    def names(self) -> list[str]:
        return [*self.criteria, *self.functions]

    def score(self, case: Case, findings: Findings) -> dict[str, Score]:
        if not case.replied:
            return dict.fromkeys(self.names, not_applicable("no answer"))
        if findings.criteria:
            scores = {name: Score(float(met)) for name, met in zip(self.criteria, findings.criteria.met, strict=True)}
        else:
            failure = findings.failures.get("criteria")
            gap = judge_failed(failure) if failure else not_applicable("criteria need an LLM judge")
            scores = dict.fromkeys(self.criteria, gap)
        return scores | {name: _call(function, case, findings) for name, function in self.functions.items()}


def _call(function: Metric, case: Case, findings: Findings) -> Score:
    if findings.failures:
        return judge_failed(next(iter(findings.failures.values())))
    try:
        value = function(case, findings)
        if value is None:
            return not_applicable("the metric returned None")
        return Score(float(value)) if math.isfinite(value) else judge_failed(f"The metric returned {value}.")
    except Exception as error:  # A fault in the user's function costs this score, not the run.
        return judge_failed(f"The metric raised {type(error).__name__}: {error}")
