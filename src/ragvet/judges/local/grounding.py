"""The local judge's grounding finding: the answer's claims, each checked against the passages."""

from ragvet.cases.words import terms
from ragvet.judges.combiner import Signals
from ragvet.judges.findings import Check, Claim, Grounding
from ragvet.judges.local import speech
from ragvet.judges.local.clauses import plain, split_clauses
from ragvet.judges.local.comparison import new_phrase
from ragvet.judges.local.evidence import Evidence
from ragvet.judges.local.phrases import is_bare_verdict, is_plain_refusal
from ragvet.judges.local.support import check_statements, is_fragment
from ragvet.judges.questions import GroundingQuestion
from ragvet.models.local import LocalModels


def find_grounding(asked: GroundingQuestion, models: LocalModels) -> Grounding:
    clauses = [
        Claim(
            sentence=number,
            start=sentence.start + start,
            end=sentence.start + end,
            text=plain(sentence.text[start:end]),
            checks=(),
        )
        for number, sentence in enumerate(asked.sentences)
        for start, end in split_clauses(sentence.text)
    ]
    evidence = Evidence([*asked.passages, asked.extra_context or ""], models)
    known = evidence.counts.keys() - set(terms(asked.question))
    kinds = speech.classify([clause.text for clause in clauses], asked.question, known, models)
    # "We cannot refund gift cards" sounds like a refusal. When the passages say so, or the opposite, it is a claim.
    doubted = [index for index, kind in enumerate(kinds) if kind == "declines"]
    for index, made in zip(
        doubted, check_statements([clauses[i].text for i in doubted], "", evidence, models), strict=True
    ):
        if any(_is_about_the_subject(clauses[index].text, check.signals) for check in made):
            kinds[index] = "claim"
    if kinds == ["manners"] and is_bare_verdict(clauses[0].text):
        kinds = ["claim"]
    if "declines" in kinds and "claim" not in kinds:
        return Grounding(claims=(), declines=True)

    # With no refusal before it, "call the billing desk" is the answer, and needs support like any other.
    claiming = ("claim",) if "declines" in kinds else ("claim", "referral")
    claims = [clause for clause, kind in zip(clauses, kinds, strict=True) if kind in claiming]
    statements = [claim.text for claim in claims]
    if len(claims) == 1 and is_fragment(statements[0]):
        statements = [f"{asked.question} {statements[0]}"]
    cited = [sorted({i for named in asked.sentences[c.sentence].citations for i in named}) for c in claims]
    # The subject of a follow-up is often named only in an earlier turn.
    asking = " ".join([*(turn.content for turn in asked.history if turn.role == "user"), asked.question])
    checks = check_statements(statements, asking, evidence, models, also=cited)
    for claim, made in zip(claims, checks, strict=True):
        longest = new_phrase(claim.text, asking, evidence)
        for check in made:
            check.signals["new_phrase"] = longest

    def without_extra_context(check: Check) -> Check:
        return check.model_copy(update={"passages": tuple(i for i in check.passages if i < len(asked.passages))})

    return Grounding(
        claims=tuple(
            claim.model_copy(update={"checks": tuple(map(without_extra_context, made))})
            for claim, made in zip(claims, checks, strict=True)
        ),
        declines=False,
    )


def _is_about_the_subject(clause: str, signals: Signals) -> bool:
    if signals["near_copy"]:
        return True
    # "The document does not give the fee" repeats the passages' words, and the NLI model often finds it entailed.
    if is_plain_refusal(clause):
        return signals["entailment"] >= 0.5 and signals["overlap"] >= 0.75
    return max(signals["entailment"], signals["contradiction"]) >= 0.5 and signals["overlap"] >= 0.5
