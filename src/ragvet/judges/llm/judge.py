"""The LLM judge: writes each prompt, and asks again until the reply holds up."""

import asyncio
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ragvet.errors import InputError, JudgeFailedError
from ragvet.hashing import digest
from ragvet.judges.findings import Finding, Relevancy
from ragvet.judges.llm.forms import FORMS
from ragvet.judges.llm.replies import parse_reply, schema_of
from ragvet.judges.questions import F, Question, RelevancyQuestion
from ragvet.models.budget import Budget
from ragvet.models.catalog import EMBEDDER
from ragvet.models.chat import Chat
from ragvet.models.endpoint import Endpoint
from ragvet.models.local import LocalModels
from ragvet.models.remote_embedder import RemoteEmbedder
from ragvet.models.usage import Call, Usage, count_tokens
from ragvet.settings import JudgeSettings

PROMPTS = Path(__file__).parent / "prompts"
ATTEMPTS = 4


class LlmJudge:
    writes_text = True

    def __init__(self, name: str, settings: JudgeSettings, budget: Budget, models: LocalModels) -> None:
        self.name = name
        self.concurrency = 2 * settings.concurrency
        self._models = models
        self._endpoint = Endpoint(settings)
        # Embedding follows the reverse questions, and overlaps the other calls only if those go first.
        self._chat = Chat(settings, self._endpoint, budget, urgent=["reverse"])
        self._embedder = RemoteEmbedder(settings.embeddings, self._endpoint, budget) if settings.embeddings else None
        texts = _read_prompts(PROMPTS) | (_read_prompts(settings.prompts) if settings.prompts else {})
        self._prompts = {kind: f"{texts['preamble']}\n\n{texts[kind]}" for kind in FORMS}
        # Not the address: a server that moves to another port or host is still the same judge.
        identity = (name, settings.model)
        self._fingerprints = {
            kind: digest(identity, prompt, schema_of(FORMS[kind])) for kind, prompt in self._prompts.items()
        } | {"relevancy": digest(settings.embeddings or EMBEDDER)}

    def fingerprint(self, kind: str) -> str:
        return self._fingerprints[kind]

    def estimate(self, question: Question[F]) -> Usage:
        if question.kind not in FORMS:
            return Usage()
        data = FORMS[question.kind].data(question)
        prompt = "".join(message["content"] for message in self._messages(question.kind, data))
        return self._chat.usage(count_tokens(prompt + json.dumps(schema_of(FORMS[question.kind]))), _reply_tokens(data))

    async def ask(self, question: Question[F], log: list[Call]) -> F:
        found = await (
            self._compare(question, log) if isinstance(question, RelevancyQuestion) else self._ask(question, log)
        )
        return question.finding.model_validate(found)

    async def close(self) -> None:
        await self._endpoint.close()

    async def _ask(self, question: Question[F], log: list[Call]) -> Finding:
        form = FORMS[question.kind]
        data = form.data(question)
        messages = self._messages(question.kind, data)
        correction: list[dict[str, str]] = []
        for _ in range(ATTEMPTS):
            content = await self._chat.complete(
                messages + correction, schema_of(form), 512 + 3 * _reply_tokens(data), log
            )
            try:
                return parse_reply(content, form, " ".join(_strings(data))).finding(question)
            except ValueError as error:
                problem = str(error)
            # At temperature 0, only a changed prompt gets a changed reply.
            correction = [
                {"role": "assistant", "content": content[-1000:] or "(nothing)"},
                {"role": "user", "content": f"That reply cannot be used: {problem}. Send the whole JSON object again."},
            ]
        raise JudgeFailedError(f"No usable {question.kind} reply in {ATTEMPTS} tries: {problem}.")

    async def _compare(self, asked: RelevancyQuestion, log: list[Call]) -> Relevancy:
        texts = [asked.question, *asked.texts]
        if self._embedder:
            vectors = await self._embedder.embed(texts, log)
        else:
            vectors = await asyncio.to_thread(self._models.embed, texts)
        return Relevancy(cosine=round(float((vectors[1:] @ vectors[0]).mean()), 4), method="reverse questions")

    def _messages(self, kind: str, data: dict[str, Any]) -> list[dict[str, str]]:
        # As JSON, case text cannot end its string. With "<" escaped, it cannot spell a chat template's tokens.
        content = json.dumps(data, ensure_ascii=False).replace("<", "\\u003c")
        return [{"role": "system", "content": self._prompts[kind]}, {"role": "user", "content": content}]


def _read_prompts(folder: Path) -> dict[str, str]:
    try:
        texts = {path.stem: path.read_text("utf-8-sig").strip() for path in folder.glob("*.md")}
    except (OSError, ValueError) as error:
        raise InputError(f"The prompts in {folder} cannot be read as UTF-8: {error}") from error
    if not texts or not texts.keys() <= {"preamble", *FORMS}:
        raise InputError(
            f"{folder} should hold one or more of these, and no other .md file: preamble.md, {'.md, '.join(FORMS)}.md."
        )
    return texts


def _reply_tokens(data: dict[str, Any]) -> int:
    """About how long the reply will be: claims restate and quote each sentence, and other entries are short."""
    entries = sum(len(data.get(field, ())) for field in ("key_points", "criteria"))
    claims = data["sentences"].values() if "sentences" in data and "passages" in data else ()
    return 60 + 35 * entries + 10 * len(data.get("passages", ())) + sum(40 + 2 * count_tokens(s) for s in claims)


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _strings(item)
    else:
        yield str(data)
