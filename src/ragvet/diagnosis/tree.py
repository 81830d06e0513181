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
    retrieval_unsure: bool
    abstained: bool | None
    faithful: bool | None
    contradicted: bool
    relevant: bool | None
    noisy: bool
    agrees: bool | None
    complete: bool | None
    missed_points_retrieved: bool | None

    @property
    def missed(self) -> bool:
        """Whether retrieval is to blame. An answer that is supported and right shows that it is not, labels or no."""
        if self.faithful and self.agrees and self.complete:
            return False
        # Where the judge cannot tell from the passages alone, what the generator made of them is the better sign.
        if self.retrieval_unsure and (self.abstained or self.relevant is False):
            return True
        return self.retrieved is False and not (self.retrieval_unsure and self.faithful and self.relevant)


class Cause(NamedTuple):
    name: str
    detail: str | None = None

    def __str__(self) -> str:
        return f"{self.name}/{self.detail}" if self.detail else self.name


PASS = Cause("pass")
SMALL_TALK = Cause("small_talk")
FINE = (PASS.name, SMALL_TALK.name)
RETRIEVAL_MISS = Cause("retrieval_miss", "unknown")


def diagnose(facts: Facts) -> Cause:
    if facts.replied is False:
        return Cause("target_error")
    if facts.answerable is False and facts.abstained is not None:
        return PASS if facts.abstained else Cause("unfaithful", "should_decline")
    if facts.small_talk and facts.faithful is not False:
        return SMALL_TALK
    if facts.missed:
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
