"""From a judge's name to the judge. Building one loads no model and opens no connection."""

from collections.abc import Sequence

from ragvet.errors import InputError
from ragvet.judges.local.judge import LocalJudge
from ragvet.judges.questions import Judge
from ragvet.models.local import LocalModels
from ragvet.settings import Settings


def choose_judge(names: Sequence[str], settings: Settings) -> Judge:
    if list(names) != ["local"]:
        raise InputError(f"There is no judge '{', '.join(names)}'. Use local.")
    return LocalJudge(LocalModels(settings.models))
