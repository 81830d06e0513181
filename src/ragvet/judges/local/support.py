"""Checking statements against texts. Claims against passages and key points against an answer both come here."""

import math
import re
from collections.abc import Sequence

from ragvet.cases.words import terms
from ragvet.judges.combiner import UNRELATED_OVERLAP, Signals
from ragvet.judges.findings import Check
from ragvet.judges.local.comparison import compare, is_quote, novelty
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
    # Inventions come together, so a statement is more doubtful among others that stray from the evidence.
    invented = round(novelty(statements, question, evidence), 4)

    def run(choices: list[tuple[int, list[int]]]) -> None:
        fresh = {(i, frozenset(lines)): lines for i, lines in choices if lines and frozenset(lines) not in made[i]}
        jobs = [(statements[index], lines) for (index, _), lines in fresh.items()]
        for (index, key), check in zip(fresh, _check(jobs, question, evidence, models), strict=True):
            check.signals["all_new_share"] = invented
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
        # A claim in other words may draw on several sentences of a passage, and share no word with some of them.
        widened = [
            (index, list(dict.fromkeys([lines[0], *whole])), nearness)
            for index, lines, nearness in found
            if lines
            and all(check.signals["entailment"] < 0.5 for check in made[index].values())
            and (whole := evidence.whole(evidence.lines[lines[0]].source))
        ]
        run([(index, lines) for index, lines, _ in widened])
        for index, lines, nearness in found + widened:
            if lines:
                made[index][frozenset(lines)].signals["nearness"] = round(nearness, 4)
    return [list(checks.values()) for checks in made]


def is_fragment(statement: str) -> bool:
    """Whether it is a bare name, number or yes, which states nothing until it is read after its question."""
    short = len(statement.split()) <= _FRAGMENT_WORDS and len(terms(statement)) <= 2 * _FRAGMENT_WORDS
    return short and not _HAS_VERB.search(statement)


def _in_doubt(signals: Signals | None) -> bool:
    if signals is None:
        return True
    # The NLI model is often half convinced by text on another subject altogether.
    sure = 0.9 if signals["overlap"] < UNRELATED_OVERLAP else 0.5
    return signals["entailment"] < sure and signals["overlap"] < TRUSTED_OVERLAP


def _check(jobs: list[tuple[str, list[int]]], question: str, evidence: Evidence, models: LocalModels) -> list[Check]:
    pairs = [(evidence.text(lines), statement) for statement, lines in jobs]
    # A quotation is the one case that needs no model.
    asked = [i for i, (text, lines) in enumerate(jobs) if not is_quote(text, evidence.lines[lines[0]].text)]
    inferred = dict(zip(asked, models.infer([pairs[index] for index in asked]).tolist(), strict=True))
    checks = []
    for index, (statement, lines) in enumerate(jobs):
        entailment, _, contradiction = inferred.get(index, _COPIED)
        odds = math.log((entailment + 1e-3) / (1.001 - entailment))
        wording = compare(statement, question, evidence, lines)
        signals = wording | {
            "entailment": entailment,
            "entailment_odds": odds,
            # The more of the evidence the model has read, the more its verdict counts.
            "read_odds": odds * len(lines) / len(evidence.lines),
            "contradiction": contradiction,
            # The model calls many paraphrases contradictions, but seldom wrongly where only one side says "not".
            "negated": contradiction * wording["flipped"],
        }
        holds_all = evidence.lines[lines[0]].text
        sources = {evidence.lines[line].source for line in lines}
        sources.update(line.source for line in evidence.lines if line.text == holds_all)
        rounded = {name: round(value, 4) for name, value in signals.items()}
        checks.append(Check(passages=tuple(sorted(sources)), evidence=pairs[index][0], signals=rounded))
    return checks
