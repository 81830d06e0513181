"""What the judge makes of a candidate's live answers: the first thing to read after a halt."""

import polars as pl

from ragvet.diagnosis.advice import NEXT_STEPS
from ragvet.diagnosis.tree import Cause
from ragvet.online.judged import read_judged
from ragvet.online.quality import latest_examples
from ragvet.report.live import Faults
from ragvet.store.database import Database
from ragvet.store.experiments import Experiment

_SHOWN = 5


def faults_of(database: Database, experiment: Experiment) -> Faults | None:
    """None until some of its answers are judged. With no fault found, the examples are answers that were disliked."""
    judged = read_judged(database, experiment.since).filter(
        pl.col("live_experiment") == experiment.name,
        pl.col("live_variant") != experiment.control,
        pl.col("quality").is_not_null(),
    )
    if judged.is_empty():
        return None
    if (bad := judged.filter(quality=0)).is_empty():
        return Faults(judged.height, 0, None, None, latest_examples(database, judged.filter(thumbs="down"), _SHOWN))
    counts = bad.group_by("cause", "cause_detail").len().sort("len", "cause", "cause_detail")
    cause = Cause(*counts.row(-1)[:2])
    typical = bad.filter(pl.col("cause") == cause.name, pl.col("cause_detail").eq_missing(cause.detail))
    return Faults(judged.height, bad.height, cause, NEXT_STEPS[cause], latest_examples(database, typical, _SHOWN))
