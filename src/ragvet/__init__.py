"""Evaluate RAG: score retrieval and generation apart, and name the cause of each bad answer."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ragvet.cases.case import Case as Case
    from ragvet.errors import InputError as InputError
    from ragvet.errors import JudgeDownError as JudgeDownError
    from ragvet.errors import RagvetError as RagvetError
    from ragvet.evaluation.auditing import audit as audit
    from ragvet.evaluation.compare import compare as compare
    from ragvet.evaluation.evaluate import evaluate as evaluate
    from ragvet.evaluation.gate import gate as gate
    from ragvet.evaluation.labelling import add_labels as add_labels
    from ragvet.evaluation.labelling import next_labels as next_labels
    from ragvet.evaluation.run import Run as Run
    from ragvet.evaluation.run import load_run as load_run
    from ragvet.judges.findings import Findings as Findings
    from ragvet.report.summary import Summary as Summary
    from ragvet.stats.estimates import Estimate as Estimate

# Names are imported on first use, so that `import ragvet` costs nothing.
_MODULES = {
    "Case": "cases.case",
    "Estimate": "stats.estimates",
    "Findings": "judges.findings",
    "InputError": "errors",
    "JudgeDownError": "errors",
    "RagvetError": "errors",
    "Run": "evaluation.run",
    "Summary": "report.summary",
    "add_labels": "evaluation.labelling",
    "audit": "evaluation.auditing",
    "compare": "evaluation.compare",
    "evaluate": "evaluation.evaluate",
    "gate": "evaluation.gate",
    "load_run": "evaluation.run",
    "next_labels": "evaluation.labelling",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'ragvet' has no attribute '{name}'")
    return getattr(import_module(f"ragvet.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
