"""The cause tree: the first test that fails names the cause."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Facts:
    """What is known about a case. None means that the test cannot be made, and it is skipped."""

    replied: bool | None
    answerable: bool | None
    small_talk: bool
    judge_failed: bool
    has_retrieval_data: bool
    retrieved: bool | None
    abstained: bool | None
    faithful: bool | None
    contradicted: bool
    relevant: bool | None
    noisy: bool
    agrees: bool | None
    complete: bool | None
    missed_points_retrieved: bool | None

    @property
    def right_anyway(self) -> bool:
        """Supported and matching the reference, so that its passage must be relevant, labelled or not."""
        return bool(self.faithful and self.agrees and self.complete)


class Cause(NamedTuple):
    name: str
    detail: str | None = None


PASS = Cause("pass")
SMALL_TALK = Cause("small_talk")
RETRIEVAL_MISS = Cause("retrieval_miss", "unknown")


def diagnose(facts: Facts) -> Cause:
    if facts.replied is False:
        return Cause("target_error")
    if facts.answerable is False and facts.abstained is not None:
        return PASS if facts.abstained else Cause("unfaithful", "should_decline")
    if facts.small_talk:
        return SMALL_TALK
    if facts.retrieved is False and not facts.right_anyway:
        return RETRIEVAL_MISS
    if facts.judge_failed:
        return Cause("undiagnosed", "judge_failed")
    if not facts.has_retrieval_data or (facts.retrieved is None and facts.faithful is None and not facts.abstained):
        return Cause("undiagnosed", "no_retrieval_data")
    if facts.abstained:
        return Cause("irrelevant", "refused")
    if facts.faithful is False:
        return Cause("unfaithful", "contradicted" if facts.contradicted else "unsupported")
    if facts.relevant is False:
        return Cause("irrelevant", "distracted" if facts.noisy else "off_topic")
    if facts.agrees is False:
        return Cause("incorrect")
    if facts.complete is False:
        return RETRIEVAL_MISS if facts.missed_points_retrieved is False else Cause("incomplete")
    return PASS
