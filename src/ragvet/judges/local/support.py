"""Checking statements against texts. Claims against passages and key points against an answer both come here."""

import math
import re
from collections.abc import Sequence

from ragvet.cases.words import terms
from ragvet.judges.combiner import Signals
from ragvet.judges.findings import Check
from ragvet.judges.local.comparison import compare, is_quote
from ragvet.judges.local.evidence import Evidence
from ragvet.models.local import LocalModels

# Below this share of a statement's words, the lines chosen by words may be the wrong ones.
TRUSTED_OVERLAP = 0.6
_FRAGMENT_WORDS = 4
_HAS_VERB = re.compile(r" (?:is|are|was|were|has|have|can|will|must|do|did|[a-z]+(?:s|ed)) |\S .*[다요]\.?$")
_COPIED = (0.999, 0.0005, 0.0005)


def check_statements(
    statements: Sequence[str],
    question: str,
    evidence: Evidence,
    models: LocalModels,
    also: Sequence[Sequence[int]] = (),
) -> list[list[Check]]:
    """The checks made for each statement. `also` lists, by statement, texts to try on their own as well."""
    if not evidence.lines:
        return [[] for _ in statements]
    searches: list[tuple[int, int | None]] = [(index, None) for index in range(len(statements))]
    searches += [(index, source) for index, sources in enumerate(also) for source in sources]
    made: list[dict[frozenset[int], Check]] = [{} for _ in statements]

    def run(choices: list[tuple[int, list[int]]]) -> None:
        fresh = {(i, frozenset(lines)): lines for i, lines in choices if lines and frozenset(lines) not in made[i]}
        jobs = [(statements[index], lines) for (index, _), lines in fresh.items()]
        for (index, key), check in zip(fresh, _check(jobs, question, evidence, models), strict=True):
            made[index][key] = check

    by_words = [(index, evidence.by_words(statements[index], source)) for index, source in searches]
    run(by_words)
    first = [made[index][frozenset(lines)].signals if lines else None for index, lines in by_words]
    # Sentences read side by side often seem to contradict what the best of them, read alone, does not.
    run([(i, lines[:1]) for (i, lines), s in zip(by_words, first, strict=True) if s and s["contradiction"] > 0.5])

    if doubtful := [search for search, signals in zip(searches, first, strict=True) if _in_doubt(signals)]:
        vectors = models.embed([statements[index] for index, _ in doubtful])
        found = [
            (i, *evidence.by_meaning(vector, source)) for (i, source), vector in zip(doubtful, vectors, strict=True)
        ]
        run([(index, lines) for index, lines, _ in found])
        for index, lines, nearness in found:
            if lines:
                made[index][frozenset(lines)].signals["nearness"] = round(nearness, 4)
    return [list(checks.values()) for checks in made]


def is_fragment(statement: str) -> bool:
    """Whether it is a bare name, number or yes, which states nothing until it is read after its question."""
    short = len(statement.split()) <= _FRAGMENT_WORDS and len(terms(statement)) <= 2 * _FRAGMENT_WORDS
    return short and not _HAS_VERB.search(statement)


def _in_doubt(signals: Signals | None) -> bool:
    return signals is None or (signals["entailment"] < 0.5 and signals["overlap"] < TRUSTED_OVERLAP)


def _check(jobs: list[tuple[str, list[int]]], question: str, evidence: Evidence, models: LocalModels) -> list[Check]:
    pairs = [(evidence.text(lines), statement) for statement, lines in jobs]
    # A quotation is the one case that needs no model.
    asked = [i for i, (text, lines) in enumerate(jobs) if not is_quote(text, evidence.lines[lines[0]].text)]
    inferred = dict(zip(asked, models.infer([pairs[index] for index in asked]).tolist(), strict=True))
    checks = []
    for index, (statement, lines) in enumerate(jobs):
        entailment, _, contradiction = inferred.get(index, _COPIED)
        signals = compare(statement, question, evidence, lines) | {
            "entailment": entailment,
            "entailment_odds": math.log((entailment + 1e-3) / (1.001 - entailment)),
            "contradiction": contradiction,
        }
        holds_all = evidence.lines[lines[0]].text
        sources = {evidence.lines[line].source for line in lines}
        sources.update(line.source for line in evidence.lines if line.text == holds_all)
        rounded = {name: round(value, 4) for name, value in signals.items()}
        checks.append(Check(passages=tuple(sorted(sources)), evidence=pairs[index][0], signals=rounded))
    return checks
