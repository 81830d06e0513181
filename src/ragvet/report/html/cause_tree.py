"""The cause tree as it is drawn: each test in turn, with the causes that failing it gives."""

from ragvet.report.summary import CauseShare, Summary

_TESTS = {
    "target_error": "Did the system reply?",
    "unfaithful/should_decline": "Did it decline what cannot be answered?",
    "retrieval_miss": "Was the evidence retrieved?",
    "undiagnosed": "Could the answer be judged?",
    "irrelevant/refused": "Does it answer?",
    "unfaithful": "Is it faithful to the passages?",
    "irrelevant": "Is it relevant?",
    "incorrect": "Does it agree with the reference?",
    "incomplete": "Is it complete?",
}
_ONLY_IF_FAILED = ("target_error", "unfaithful/should_decline", "undiagnosed")


def cause_tree(summary: Summary) -> dict[str, list[CauseShare]]:
    failing: dict[str, list[CauseShare]] = {key: [] for key in _TESTS}
    for cause in summary.causes:
        failing[cause.name if cause.name in _TESTS else cause.cause].append(cause)
    # A run with no answers is tested on retrieval alone.
    always = set(_TESTS) - set(_ONLY_IF_FAILED) if summary.judges else {"retrieval_miss"}
    return {_TESTS[key]: causes for key, causes in failing.items() if causes or key in always}
