"""What judges find. Findings hold raw signals; their properties turn those into probabilities and verdicts."""

import math
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ragvet.judges.combiner import Signals, chance

Verdict = Literal["supported", "contradicted", "unsupported"]


class Finding(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Check(Finding):
    """A statement held against some text. `passages` is empty when that text is the extra context."""

    passages: tuple[int, ...]
    evidence: str
    signals: Signals


class Statement(Finding):
    """A claim or key point, and what the passages say about it."""

    text: str
    checks: tuple[Check, ...]

    @property
    def support(self) -> float:
        return max((chance("supported", check.signals) for check in self.checks), default=0.0)

    @property
    def passages(self) -> set[int]:
        """Every passage found to support it."""
        return {i for c in self.checks if chance("supported", c.signals) >= 0.5 for i in c.passages}

    @property
    def decisive(self) -> Check | None:
        """The check that best shows why it got its verdict."""
        kind = "contradicted" if self.verdict == "contradicted" else "supported"
        return max(self.checks, key=lambda check: chance(kind, check.signals), default=None)

    @property
    def verdict(self) -> Verdict:
        if self.support >= 0.5:
            return "supported"
        denied = any(chance("contradicted", check.signals) >= 0.5 for check in self.checks)
        return "contradicted" if denied else "unsupported"


class Claim(Statement):
    """`start` and `end` are offsets in the answer."""

    sentence: int
    start: int
    end: int

    @property
    def from_extra_context(self) -> bool:
        return self.verdict == "supported" and not self.passages


class Sources(Finding):
    """`points` are the key points that were given, or else the ones that the judge wrote from the passages."""

    points: tuple[Statement, ...]
    points_given: bool
    passages: tuple[Signals, ...]
    sufficiency: Signals
    needs_retrieval: bool

    @property
    def relevant(self) -> list[bool]:
        """For each passage, whether it bears on the question or holds a key point."""
        holders = {index for point in self.points for index in point.passages}
        return [i in holders or chance("useful", s) >= 0.5 for i, s in enumerate(self.passages)]

    @property
    def sufficient(self) -> float:
        """The probability that the passages hold an answer, or at least clearly hold one given key point."""
        held = [point.support for point in self.points if self.points_given and point.support >= 0.9]
        return max([chance("sufficient", self.sufficiency), *held])


class Grounding(Finding):
    claims: tuple[Claim, ...]
    declines: bool

    @property
    def support(self) -> float:
        """The probability that every claim is supported."""
        return math.prod(claim.support for claim in self.claims)

    @property
    def verdicts(self) -> list[Verdict]:
        """Each claim's verdict. When doubts fail the answer, the weakest take the blame until the rest pass."""
        verdicts = [claim.verdict for claim in self.claims]
        supports = [claim.support for claim in self.claims]
        together = 1.0
        for index in sorted(range(len(supports)), key=supports.__getitem__, reverse=True):
            together *= supports[index]
            if together < 0.5 and verdicts[index] == "supported":
                verdicts[index] = "unsupported"
        return verdicts


class Coverage(Finding):
    points: tuple[Signals, ...]
    sentences: tuple[Signals, ...]
    answer: Signals

    @property
    def credits(self) -> list[float]:
        """For each key point: 1 if it is given fully, 0 if not at all, and between if partly."""
        return [round(min(max(2 * chance("covered", point) - 0.2, 0.0), 1.0), 2) for point in self.points]

    @property
    def contradicted(self) -> list[bool]:
        return [chance("covered", p) < 0.5 and chance("contradicted", p) >= 0.5 for p in self.points]

    @property
    def stray(self) -> set[int]:
        """The sentences that are off topic, or that contradict a key point."""
        if chance("relevant", self.answer) < 0.5:
            return set(range(len(self.sentences)))
        return {i for i, s in enumerate(self.sentences) if chance("on_topic", s) < 0.5 or s["denies"] >= 0.5}


class Reverse(Finding):
    questions: tuple[str, ...]


class Criteria(Finding):
    met: tuple[bool, ...]
    reasons: tuple[str, ...]


class Preference(Finding):
    winner: Literal["first", "second", "tie"]
    reason: str


class Draft(Finding):
    question: str
    reference: str
    evidence: tuple[str, ...]


class Relevancy(Finding):
    cosine: float
    method: Literal["direct", "reverse questions"]


@dataclass
class Findings:
    """All that one judge found about one case. `failures` says why a question of some kind has no finding."""

    sources: Sources | None = None
    grounding: Grounding | None = None
    coverage: Coverage | None = None
    reverse: Reverse | None = None
    relevancy: Relevancy | None = None
    criteria: Criteria | None = None
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def small_talk(self) -> bool:
        return self.sources is not None and not self.sources.needs_retrieval
