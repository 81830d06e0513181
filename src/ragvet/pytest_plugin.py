"""The `rag` fixture: assertions on answers and runs whose failures show the offending claim."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ragvet.evaluation.run import Run, RunLike
    from ragvet.report.gate import Gate

_SHOWN = 10


class Assertions:
    def assert_passes(self, cases: object = None, /, **fields: Any) -> "Run":
        """Every case passes. Give one case as keywords, or whatever `ragvet.evaluate` takes, with its options."""
        __tracebackhide__ = True
        from ragvet.diagnosis.tree import FINE
        from ragvet.evaluation.evaluate import evaluate

        run = evaluate([fields]) if cases is None else evaluate(cases, **fields)
        failing: Mapping[str, str] = dict(run.cases.select("id", "cause").iter_rows())
        if ids := [case_id for case_id, cause in failing.items() if cause not in FINE]:
            shown = "\n\n".join(repr(run.case(case_id)) for case_id in ids[:_SHOWN])
            pytest.fail(f"{len(ids)} of {len(failing)} cases do not pass.\n\n{shown}", pytrace=False)
        return run

    def assert_gate(self, baseline: "RunLike", candidate: "RunLike", **options: Any) -> "Gate":
        """The candidate does not fail the gate. An inconclusive verdict is a warning."""
        __tracebackhide__ = True
        import warnings

        from ragvet.evaluation.gate import gate

        result = gate(baseline, candidate, **options)
        if result.verdict == "inconclusive":
            warnings.warn(f"The gate is inconclusive. {' '.join(result.reasons)}", stacklevel=2)
        elif result.verdict != "pass":
            pytest.fail(repr(result), pytrace=False)
        return result


@pytest.fixture
def rag() -> Assertions:
    """ragvet's assertions: `rag.assert_passes(...)` and `rag.assert_gate(baseline, candidate)`."""
    return Assertions()
