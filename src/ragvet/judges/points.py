"""Key points: what a right answer says. Code cuts them, so that they are the same in every run."""

from ragvet.cases.case import Case
from ragvet.cases.citations import read_answer


def key_points(case: Case) -> tuple[str, ...]:
    """The sentences of the reference, else of the evidence."""
    text = case.reference or "\n\n".join(case.evidence)
    sentences = [" ".join(sentence.text.split()) for sentence in read_answer(text, ())]
    points = [sentence for sentence in sentences if not sentence.endswith(":")] or sentences
    return tuple(dict.fromkeys(points))
