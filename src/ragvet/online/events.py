"""Reading interactions and feedback as applications and log files write them."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from ragvet.cases import cells
from ragvet.cases.case import Case, Passage, Turn
from ragvet.cases.columns import Columns, by_plain_name, plain_name
from ragvet.cases.read import read_row
from ragvet.cases.times import moment
from ragvet.errors import InputError
from ragvet.hashing import short_hash
from ragvet.online.masking import Masker
from ragvet.online.rephrasing import word_bits
from ragvet.online.signals import SIGNALS
from ragvet.settings import check_name
from ragvet.store.experiments import Experiment
from ragvet.store.run_cases import case_to_json
from ragvet.store.traffic import Feedback, Interaction

MAX_ID = 500
_LARGEST = 1e15
_ALIASES = {
    "user_id": "user userid uid 사용자 사용자id 고객id",
    "session_id": "session sessionid conversationid 세션 세션id",
    "experiment": "실험",
    "variant": "arm 변형 실험군",
    "time": "timestamp createdat datetime date 시간 시각 일시",
    "handoff": "handover 상담원연결",
    "interaction_id": "interactionid",
}
_FIELDS = by_plain_name(_ALIASES)


def name(value: Any) -> str:
    return check_name(cells.identifier(value))


def number(value: Any) -> float:
    if abs(found := float(value) if isinstance(value, bool) else cells.number(value)) > _LARGEST:
        raise ValueError(f"{found:g} is too large. Use a larger unit.")
    return found


READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("user_id", "session_id", "interaction_id"), cells.identifier),
    **dict.fromkeys(("experiment", "variant"), name),
    "time": moment,
    "handoff": cells.flag,
}
_FEEDBACK = READERS | {"id": cells.identifier, "thumbs": cells.thumbs, "metric": name, "value": number}


@lru_cache(maxsize=1000)
def field_of(column: str) -> str | None:
    """The field of traffic, beyond those of a case, that a column holds."""
    return _FIELDS.get(plain_name(column))


class EventReader:
    """Reads one batch of events, all received `now`."""

    def __init__(self, columns: Columns, mask: Masker, experiments: Mapping[str, Experiment], now: float) -> None:
        self._columns, self._mask, self._experiments, self._now = columns, mask, experiments, now

    def interaction(
        self, row: Mapping[str, Any], place: str, default_id: str = ""
    ) -> tuple[Interaction, list[Feedback]]:
        """With a `default_id`, a row needs no id and no user of its own."""
        own, rest = dict[str, Any](), dict[str, Any]()
        for column, value in row.items():
            if (field := field_of(column)) and own.get(field) is None:
                own[field] = cells.read_filled(READERS[field], value, place, column)
            elif field not in ("user_id", "session_id"):
                rest[column] = value
        fields = read_row(rest, self._columns, place)
        case_id = fields.pop("id", None) or own.get("interaction_id") or default_id
        user = own.get("user_id") or (default_id and (own.get("session_id") or case_id))
        if not (case_id and user) or len(case_id) > MAX_ID:
            raise InputError(f"{place}: an interaction needs its own id, of up to {MAX_ID} characters, and a user_id.")
        if default_id and not own.get("time"):  # Nothing says how far apart such rows were, so none follows another.
            own["session_id"] = case_id
        said = {"thumbs": fields.pop("thumbs", None), "handoff": own.get("handoff") or None}
        # The time 0 lets any feedback that is sent by itself outrank what came with the interaction.
        feedback = self._feedback(short_hash(case_id), said | {"time": 0})
        case = Case(id=case_id, **mask_fields(fields | {"group": ""}, self._mask, case_id))
        return self.record(case, user, short_hash(user), own), feedback

    def record(self, case: Case, user_id: str | None, user: int, own: Mapping[str, Any]) -> Interaction:
        """`case` is masked. Without a `user_id`, a variant that is not given cannot be worked out."""
        time, variant = own.get("time") or self._now, own.get("variant")
        if experiment := self._experiments.get(own.get("experiment") or ""):
            if variant is None and user_id:
                variant = experiment.allocation(time).variant(user_id)
            elif variant and variant not in experiment.settings:
                variant = next((name for name in experiment.settings if name.casefold() == variant.casefold()), variant)
        failed = None if case.answer is None and case.error is None else not case.replied
        session = own.get("session") or short_hash(own.get("session_id") or "")
        return Interaction(
            *(case.id, short_hash(case.id), user, session, own.get("experiment"), variant, time, self._now, failed),
            *word_bits(case.question),
            case_to_json(case),
        )

    def feedback(self, row: Mapping[str, Any], place: str) -> list[Feedback]:
        said = {
            column: cells.read_filled(_FEEDBACK[column], row[column], place, column)
            for column in row
            if column in _FEEDBACK
        }
        metric = said.get("metric")
        if metric in SIGNALS or metric == "thumbs" or (metric or "").endswith("_per_user"):
            raise InputError(f"{place}, column 'metric': ragvet uses the name '{metric}' itself. Choose another.")
        found = self._feedback(short_hash(said.get("interaction_id") or ""), said)
        if not said.get("interaction_id") or not found or (metric is None) != (said.get("value") is None):
            raise InputError(
                f"{place}: feedback needs an interaction_id, and thumbs, handoff, or a metric and its value."
            )
        return found

    def _feedback(self, key: int, said: Mapping[str, Any]) -> list[Feedback]:
        time = self._now if said.get("time") is None else said["time"]
        values = [("thumbs", 0, said.get("thumbs") and said["thumbs"] == "up"), ("handoff", 0, said.get("handoff"))]
        values += [(said["metric"], short_hash(said.get("id") or ""), said.get("value"))] if said.get("metric") else []
        return [Feedback(key, kind, event, float(v), time, self._now) for kind, event, v in values if v is not None]


def mask_fields(fields: Mapping[str, Any], mask: Masker, salt: str) -> dict[str, Any]:
    """A case's fields, masked. Ids are left, since they are matched exactly."""
    masked = {name: value if name == "relevant_ids" else mask(value, salt) for name, value in fields.items()}
    if "contexts" in fields:
        masked["contexts"] = tuple(Passage(mask(p.text, salt), p.id, p.doc_id) for p in fields["contexts"])
    if "history" in fields:
        masked["history"] = tuple(Turn(turn.role, mask(turn.content, salt)) for turn in fields["history"])
    return masked
