"""Key points: what a right answer says. Code cuts them, so that they are the same in every run."""

import re

from ragvet.cases.case import Case
from ragvet.cases.citations import read_answer

# A lead-in, or a bare yes or no before the sentence that says it in full.
_NO_POINT = re.compile(r":$|^(?:yes|no|네|예|아니요|아니오)\W*$", re.IGNORECASE)


def key_points(case: Case) -> tuple[str, ...]:
    """The sentences of the reference, else of the evidence."""
    text = case.reference or "\n\n".join(case.evidence)
    sentences = [" ".join(sentence.text.split()) for sentence in read_answer(text, ())]
    points = [sentence for sentence in sentences if not _NO_POINT.search(sentence)] or sentences
    return tuple(dict.fromkeys(points))
