"""Choosing the cases that people should label, and knowing afterwards how likely each was to be chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ragvet.stats.estimates import Floats, Groups, Mask

# Drawing on a poor judge's own probabilities can double the labels needed, so they are not used before this many.
LABELS_BEFORE_TARGETING = 60


@dataclass(frozen=True)
class Round:
    """One draw from a run. `known` cases were hand-picked beforehand, and speak only for themselves."""

    drawn: Groups
    known: Groups
    chances: Floats


def usefulness(calibrated: Sequence[Floats], flagged: Floats) -> Floats:
    """What a label would teach: most where the calibrated verdicts are unsure. `flagged` multiplies that.

    `calibrated` has an array for each dimension with enough labels, and NaN where the dimension does not apply.
    """
    if not calibrated:
        return flagged
    doubt = sum(np.nan_to_num(chances * (1 - chances)) for chances in calibrated)
    return np.asarray(np.sqrt(doubt + 1e-6) * flagged)


def certify(rounds: Sequence[Round], outcomes: Floats, applies: Mask) -> tuple[Floats, Floats, int]:
    """The labels that may correct a rate (NaN elsewhere), each case's chance of having one, and how many were drawn.

    A round that was labelled only in part counts for that part, as if the skipped cases were skipped at random.
    """
    answered = ~np.isnan(outcomes) & applies
    missed, drawn, known = np.ones(len(outcomes)), np.zeros(len(outcomes), bool), np.zeros(len(outcomes), bool)
    for one in rounds:
        if (asked := applies[one.drawn].sum()) and (done := answered[one.drawn].sum()):
            missed *= 1 - one.chances * done / asked
        drawn[one.drawn] = known[one.known] = True
    usable = answered & (drawn | known)
    return np.where(usable, outcomes, np.nan), np.where(known, 1.0, 1 - missed), int((answered & drawn).sum())
