"""Choosing the few sentences that could support a statement. The NLI model's cost is the text it reads."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ragvet.cases.words import terms
from ragvet.judges.local.layout import statements
from ragvet.judges.local.quantities import values_in
from ragvet.models.local import LocalModels

MAX_SENTENCES = 3
MAX_CHARACTERS = 480
SHORT_TEXT = 300
# A further sentence must bring this share of the statement's words, by weight, to be worth reading.
MIN_GAIN = 0.12
_POINTS_BACK = re.compile(r"(?:it|its|they|their|he|his|she|her|this|these|그는|그녀|그들|이는|이것|이를)\b", re.I)


@dataclass(frozen=True)
class Line:
    source: int
    text: str
    terms: frozenset[str]


class Evidence:
    """The sentences of some texts, searchable by words and by meaning."""

    def __init__(self, texts: Sequence[str], models: LocalModels) -> None:
        self._models = models
        self.lines = [
            Line(source, text, frozenset(terms(text)))
            for source, whole in enumerate(texts)
            for text in statements(whole)
        ]
        self.counts = Counter(term for line in self.lines for term in line.terms)

    @cached_property
    def values(self) -> set[float]:
        return {value for line in self.lines for value in values_in(line.text)}

    @cached_property
    def _vectors(self) -> NDArray[np.float32]:
        return self._models.embed([line.text for line in self.lines])

    def by_words(self, statement: str, source: int | None = None) -> list[int]:
        """The line that shares most with the statement, then those that hold most of what is still missing."""
        wanted = set(terms(statement))
        weights = {term: math.log(1 + len(self.lines) / self.counts[term]) for term in wanted if self.counts[term]}
        shared = {
            index: line.terms & wanted
            for index, line in enumerate(self.lines)
            if source in (None, line.source) and not line.terms.isdisjoint(wanted)
        }
        chosen: list[int] = []

        def gain(index: int) -> float:
            line = self.lines[index]
            new = math.fsum(weights[term] for term in shared[index] & wanted)
            context = math.fsum(weights[term] for term in shared[index])
            near = any(abs(index - other) == 1 and self.lines[other].source == line.source for other in chosen)
            return (new + 0.2 * context) * (1.3 if near else 1) - 0.001 * len(line.terms)

        needed = MIN_GAIN * math.fsum(weights.values())
        while shared and len(chosen) < MAX_SENTENCES:
            best = max(shared, key=gain)
            if chosen and math.fsum(weights[term] for term in shared[best] & wanted) < needed:
                break
            chosen.append(best)
            wanted -= shared[best]
            shared = {i: found for i, found in shared.items() if found & wanted and self._fits([*chosen, i])}
        return self._with_antecedent(chosen)

    def by_meaning(self, vector: NDArray[np.float32], source: int | None = None) -> tuple[list[int], float]:
        """The line nearest in meaning, with the runner-up if it is about as near, and the cosine of the nearest."""
        nearness = self._vectors @ vector
        order = [int(i) for i in np.argsort(-nearness, kind="stable") if source in (None, self.lines[i].source)][:2]
        if len(order) == 2 and (nearness[order[1]] < nearness[order[0]] - 0.1 or not self._fits(order)):
            order.pop()
        return self._with_antecedent(order), float(nearness[order[0]]) if order else 0.0

    def whole(self, source: int) -> list[int]:
        """Every line of one text, if it is short enough to be cheap to read."""
        lines = [index for index, line in enumerate(self.lines) if line.source == source]
        return lines if len(self.text(lines)) <= SHORT_TEXT else []

    def text(self, chosen: Sequence[int]) -> str:
        return " ".join(self.lines[index].text for index in sorted(chosen))

    def _with_antecedent(self, chosen: list[int]) -> list[int]:
        if chosen and (first := chosen[0]) and _POINTS_BACK.match(self.lines[first].text):
            same_text = self.lines[first - 1].source == self.lines[first].source
            if same_text and first - 1 not in chosen and self._fits([*chosen, first - 1]):
                return [*chosen, first - 1]
        return chosen

    def _fits(self, chosen: list[int]) -> bool:
        return sum(len(self.lines[index].text) for index in chosen) <= MAX_CHARACTERS
