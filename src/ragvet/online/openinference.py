"""From spans in the OpenInference conventions to interactions: what each span holds, and what a trace adds up to."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from pydantic_core import from_json, to_json

from ragvet.cases.case import Case, Passage, Turn
from ragvet.hashing import short_hash
from ragvet.online.masking import Masker
from ragvet.online.otlp import text_of
from ragvet.settings import NAME

_WHOLE = ("CHAIN", "AGENT")
_DOCUMENT = re.compile(r"(?:retrieval\.documents|reranker\.output_documents)\.(\d{1,9})\.document\.(id|content)")
_MESSAGE = re.compile(
    r"llm\.(input|output)_messages\.(\d{1,9})\.message\.(role|content|contents\.\d+\.message_content\.text)"
)
_ASKED = ("question", "query", "query_str", "str_or_query_bundle", "input", "message", "messages", "content", "kwargs")
_ANSWERED = ("answer", "response", "output", "result", "text", "message", "messages", "content", "kwargs", "data")


@dataclass
class Step:
    """What ragvet keeps of one span, masked. `user` and `session` are hashes."""

    kind: str
    is_root: bool
    start: int
    end: int
    asked: str | None = None
    answered: str | None = None
    error: str | None = None
    model: str | None = None
    passages: list[Passage] = field(default_factory=list)
    history: list[Turn] = field(default_factory=list)
    user: int | None = None
    session: int | None = None
    experiment: str | None = None
    variant: str | None = None


def read_span(span: Span, mask: Masker, salt: str) -> Step:
    said = {one.key: text for one in span.attributes if (text := text_of(one.value)) and text != "__REDACTED__"}
    step = Step(said.get("openinference.span.kind", "").upper(), not span.parent_span_id, *_times(span))
    step.user, step.session = (
        short_hash(said[key].strip()) if key in said else None for key in ("user.id", "session.id")
    )
    metadata = _parsed(said.get("metadata", ""))
    for name in ("experiment", "variant"):
        value = said.get(f"ragvet.{name}") or (metadata.get(name) if isinstance(metadata, dict) else None)
        setattr(step, name, value if isinstance(value, str) and re.fullmatch(NAME, value) else None)
    if span.status.code == Status.STATUS_CODE_ERROR:
        step.error = mask(span.status.message or "error", salt)
    if step.kind in ("", "EMBEDDING"):
        return step

    asked, answered = (_text_in(said, side, names) for side, names in (("input", _ASKED), ("output", _ANSWERED)))
    if step.kind in ("RETRIEVER", "RERANKER"):
        documents: dict[int, dict[str, str]] = defaultdict(dict)
        for key, value in said.items():
            if found := _DOCUMENT.fullmatch(key):
                documents[int(found[1])][found[2]] = value
        step.passages = [Passage(mask(d.get("content"), salt), d.get("id")) for _, d in sorted(documents.items())]
        answered = None
    elif step.kind == "LLM":
        turns, replies = _messages(said, "input"), _messages(said, "output")
        last = max((at for at, turn in enumerate(turns) if turn.role == "user"), default=None)
        asked, answered = asked if last is None else turns[last].content, replies[0].content if replies else answered
        step.history = [
            Turn(t.role, mask(t.content, salt)) for t in turns[: last or 0] if t.role in ("user", "assistant")
        ]
        step.model = said.get("llm.model_name")
    elif step.kind == "TOOL":
        # Escapes would hide a number that follows them from the mask.
        output = _parsed(said.get("output.value", ""))
        answered = output if isinstance(output, str) else to_json(output).decode()
    step.asked, step.answered = mask(asked, salt), mask(answered, salt)
    return step


def assemble(trace: str, steps: Sequence[Step]) -> tuple[Case, dict[str, Any]] | None:
    """The trace's case, and its time, user, session, experiment and variant. None until enough spans have come."""
    ordered = sorted(steps, key=lambda step: (not step.is_root, step.start, -step.end))
    by_kind: dict[str, list[Step]] = defaultdict(list)
    for step in ordered:
        by_kind[step.kind].append(step)
    whole = next((step for step in ordered if step.kind in _WHOLE or step.is_root), None)
    chains = [step for step in ordered if step.kind in _WHOLE]
    retrievers, writers = by_kind["RETRIEVER"], by_kind["LLM"]
    question = next((step.asked for step in (*chains, *retrievers, *writers) if step.asked), None)
    if not whole or not question:
        return None

    answer = next((step.answered for step in (*chains[:1], *reversed(writers)) if step.answered), None)
    passages = by_kind["RERANKER"][-1:] or retrievers
    searched = retrievers[0].asked if retrievers else None
    case = Case(
        id=trace,
        question=question,
        group="",
        history=tuple(writers[-1].history) if writers else (),
        rewritten_query=None if searched == question else searched,
        contexts=tuple(dict.fromkeys(p for step in passages for p in step.passages)) if passages else None,
        extra_context="\n".join(step.answered for step in by_kind["TOOL"] if step.answered) or None,
        answer=answer,
        model=writers[-1].model if writers else None,
        # A step that failed and was recovered from is no failure of the whole.
        error=whole.error or (None if answer else next((step.error for step in ordered if step.error), None)),
        latency_ms=max(whole.end - whole.start, 0) / 1e6,
    )
    names = ("user", "session", "experiment", "variant")
    own = {name: next(filter(None, (getattr(step, name) for step in ordered)), None) for name in names}
    return case, own | {"time": whole.start / 1e9}


def _times(span: Span) -> tuple[int, int]:
    return min(span.start_time_unix_nano, 4 * 10**18), min(span.end_time_unix_nano, 4 * 10**18)


def _parsed(text: str) -> Any:
    with suppress(ValueError):
        return from_json(text) if text[:1] in ("{", "[") else text
    return text


def _text_in(said: dict[str, str], side: str, names: Sequence[str]) -> str | None:
    """Frameworks wrap the question and the answer in JSON, under one of a few usual names."""
    value: Any = said.get(f"{side}.value", "")
    value = _parsed(value) if said.get(f"{side}.mime_type") == "application/json" else value
    while value and isinstance(value, dict | list):
        if isinstance(value, list):
            value = value[-1]
        else:
            value = next(
                (value[name] for name in names if name in value), [*value.values()] if len(value) == 1 else None
            )
    return value.strip() or None if isinstance(value, str) else None


def _messages(said: dict[str, str], side: str) -> list[Turn]:
    roles: dict[int, str] = {}
    texts: dict[int, list[str]] = defaultdict(list)
    for key, value in said.items():
        if (found := _MESSAGE.fullmatch(key)) and found[1] == side:
            if found[3] == "role":
                roles[int(found[2])] = value
            else:
                texts[int(found[2])].append(value)
    return [Turn(roles.get(number, "user"), "\n".join(texts[number])) for number in sorted(texts)]
