"""A score and its status. A missing score is never a number."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    SCORED = "scored"
    ABSTAINED = "abstained"
    NOT_APPLICABLE = "not_applicable"
    JUDGE_FAILED = "judge_failed"


@dataclass(frozen=True, slots=True)
class Score:
    """`note` says why there is no value, or by which method the value was reached."""

    value: float | None
    status: Status = Status.SCORED
    note: str | None = None


ABSTAINED = Score(None, Status.ABSTAINED, "the answer declines")


def direction(metric: str, lower_is_better: Collection[str]) -> int:
    """1 if more of it is better, and -1 if less is. The user names those of their own metrics that should be low."""
    return -1 if metric in ("noise_sensitivity", "abstained", *lower_is_better) else 1


def not_applicable(why: str) -> Score:
    return Score(None, Status.NOT_APPLICABLE, why)


def judge_failed(why: str) -> Score:
    return Score(None, Status.JUDGE_FAILED, why)
