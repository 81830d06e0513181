"""Chat completions, adapted to what each server accepts."""

import re
from collections.abc import Container
from typing import Any

from pydantic import BaseModel, ValidationError

from ragvet.errors import JudgeFailedError
from ragvet.models.budget import Budget, listed_price
from ragvet.models.endpoint import Endpoint, RejectedError
from ragvet.models.usage import Call, Usage, count_tokens
from ragvet.settings import JudgeSettings

MOST_TOKENS = 32_768
# What to send when a server refuses a parameter, each in turn. None leaves the parameter out.
_FALLBACKS = {
    "max_tokens": ("max_tokens", "max_completion_tokens"),
    "temperature": (0, None),
    "response_format": ("json_schema", "json_object", None),
}
_UNSUPPORTED = re.compile(r"unsupported|not supported|not support|unknown|unrecognized|unavailable|not allowed", re.I)


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Tokens(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = []
    usage: _Tokens | None = None


class Chat:
    """Every answered request is appended to the caller's `log`, whether or not it was of use.

    Requests whose schema is named in `urgent` go ahead of the others that wait.
    """

    def __init__(self, settings: JudgeSettings, endpoint: Endpoint, budget: Budget, urgent: Container[str]) -> None:
        self._urgent = urgent
        self._settings, self._budget = settings, budget
        self._endpoint = endpoint
        self._step = dict.fromkeys(_FALLBACKS, 0)
        # Reasoning counts against the output limit, so later calls start at a limit that proved enough.
        self._least_tokens = 0

    def usage(self, prompt_tokens: int, completion_tokens: int) -> Usage:
        price = self._settings.price or listed_price(self._settings.model)
        cost = (prompt_tokens * price.input + completion_tokens * price.output) / 1e6 if price else None
        return Usage(1, prompt_tokens, completion_tokens, cost)

    async def complete(self, messages: list[dict[str, str]], schema: dict[str, Any], room: int, log: list[Call]) -> str:
        """The reply's text, which is empty if the server sent none. `room` is the first limit on its tokens."""
        room, thinking = min(max(room, self._least_tokens), MOST_TOKENS), False
        while (choice := await self._choice(messages, schema, room, log)).finish_reason == "length":
            if room == MOST_TOKENS:
                raise JudgeFailedError(f"The reply was cut at the token limit, even at {room:,}.")
            room = min(4 * room, MOST_TOKENS)
            thinking = thinking or not choice.message.content
        if thinking:
            self._least_tokens = max(self._least_tokens, room)
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise JudgeFailedError(f"The judge refused: {(choice.message.refusal or 'content filter')[:200]}")
        return choice.message.content or ""

    async def _choice(
        self, messages: list[dict[str, str]], schema: dict[str, Any], room: int, log: list[Call]
    ) -> _Choice:
        estimate = count_tokens("".join(message["content"] for message in messages) + str(schema))
        async with self._budget.hold(self.usage(2 * estimate, room).cost or 0):
            request, reply = await self._post(messages, schema, room)
            try:
                completion = _Completion.model_validate(reply)
            except ValidationError:
                completion = _Completion()
            choice = completion.choices[0] if completion.choices else _Choice(message=_Message())
            tokens = completion.usage or _Tokens()
            written = tokens.completion_tokens or count_tokens(choice.message.content or "")
            log.append(Call(request, reply, self.usage(tokens.prompt_tokens or estimate, written)))
            self._budget.spent += log[-1].usage.cost or 0

        # No tokenizer makes fewer tokens than there are words, or than a third of the Korean syllables.
        sent = " ".join(message["content"] for message in messages[1:])
        fewest = max(0.9 * len(sent.split()), len(re.findall("[가-힣]", sent)) / 3)
        if tokens.prompt_tokens and tokens.prompt_tokens < fewest:
            raise JudgeFailedError(
                "The server cut the prompt short. Raise its context length: OLLAMA_CONTEXT_LENGTH or num_ctx for "
                "Ollama, --ctx-size for llama.cpp, --max-model-len for vLLM."
            )
        return choice

    async def _post(
        self, messages: list[dict[str, str]], schema: dict[str, Any], room: int
    ) -> tuple[dict[str, Any], Any]:
        while True:
            sent = dict(self._step)
            limit, temperature, form = (options[sent[name]] for name, options in _FALLBACKS.items())
            request: dict[str, Any] = {"model": self._settings.model, "messages": messages, str(limit): room}
            if temperature is not None:
                request["temperature"] = temperature
            if form is not None:
                strict = {"json_schema": {"name": schema["title"], "strict": True, "schema": schema}}
                request["response_format"] = {"type": form} | (strict if form == "json_schema" else {})
            try:
                return request, await self._endpoint.post(
                    "/chat/completions", request, urgent=schema["title"] in self._urgent
                )
            except RejectedError as error:
                if (name := _refused_parameter(error)) and sent[name] + 1 < len(_FALLBACKS[name]):
                    self._step[name] = max(self._step[name], sent[name] + 1)
                    continue
                await self._endpoint.check_alive(since=0)
                raise


def _refused_parameter(error: RejectedError) -> str | None:
    blamed = f"{error.param} {error}".replace("json_schema", "response_format")
    name = next((name for name in _FALLBACKS if name in blamed), None)
    # A limit that is merely too large is not a parameter that the server lacks.
    return name if name != "max_tokens" or _UNSUPPORTED.search(blamed) or "max_completion_tokens" in blamed else None
