"""Asking the system under test: a Python function, or an HTTP endpoint."""

import asyncio
import inspect
import os
import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import asdict, is_dataclass, replace
from typing import TYPE_CHECKING, Any

from ragvet.cases.case import OUTPUTS, Case
from ragvet.cases.columns import Columns
from ragvet.cases.read import read_reply
from ragvet.errors import InputError
from ragvet.evaluation.imports import load_function
from ragvet.settings import Settings, TargetSettings

if TYPE_CHECKING:
    from aiohttp import ClientSession

_MOST_BYTES = 2**26
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_URL_SECRETS = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=\?)\w[\w-]*=\S+")


class Target:
    def __init__(self, target: str | Callable[..., Any], settings: Settings) -> None:
        name = target if isinstance(target, str) else f"{target.__module__}:{getattr(target, '__name__', 'target')}"
        is_url = name.startswith(("http://", "https://"))
        self._settings = settings.targets.get(name) or TargetSettings(
            **dict[str, Any]({"url" if is_url else "function": name})
        )
        self._function = (
            target if callable(target) else self._settings.function and load_function(self._settings.function)
        )
        self._session: ClientSession | None = None
        self._unused: set[str] = set()
        self._headers = {
            header: os.getenv(variable, "").strip() for header, variable in self._settings.headers_env.items()
        }
        if unset := [self._settings.headers_env[header] for header, value in self._headers.items() if not value]:
            raise InputError(f"The target '{name}' needs the variable {unset[0]}, which is not set.")
        # An address may hold a password or a key, which must not reach the store.
        self.name = (
            f"{name.partition('//')[0]}//{name.partition('//')[2].partition('?')[0].rpartition('@')[2]}"
            if is_url
            else name
        )
        self.concurrency = self._settings.concurrency

    async def answer(self, case: Case) -> Case:
        """The case with the system's reply in place of any that it had. A crash or time-out is its `error`."""
        started = time.perf_counter()
        try:
            async with asyncio.timeout(self._settings.timeout) as deadline:
                reply = await (self._call(self._function, case) if self._function else self._post(case))
            fields = read_reply(reply := _as_mapping(reply), OUTPUTS)
            if "contexts" not in fields:
                self._unused.update(str(key) for key in reply if not Columns({}).knows(str(key)))
        except Exception as error:  # The user's system may raise anything.
            late = f"no reply in {self._settings.timeout:g} s"
            fields = {"error": late if deadline.expired() else f"{type(error).__name__}: {error}"}
        if fields.get("error"):
            fields["error"] = self._redact(fields["error"])[:500]
        fields.setdefault("latency_ms", round(1000 * (time.perf_counter() - started), 1))
        return replace(case.unanswered(), **fields)

    def notes(self) -> list[str]:
        unused = ", ".join(sorted(self._unused))[:200]
        return [f"The system returned no contexts, but did return: {unused}. Name its passages contexts."] * bool(
            unused
        )

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _call(self, function: Callable[..., Any], case: Case) -> object:
        wants_history = "history" in inspect.signature(function).parameters
        return await call(
            function, case.question, **{"history": list(map(asdict, case.history))} if wants_history else {}
        )

    async def _post(self, case: Case) -> object:
        import aiohttp

        self._session = self._session or aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(), connector=aiohttp.TCPConnector(limit=0)
        )
        values = {"{question}": case.question, "{history}": list(map(asdict, case.history)), "{id}": case.id}
        body = _filled(self._settings.request, values)
        async with self._session.post(
            self._settings.url or "", json=body, headers=self._headers, allow_redirects=False
        ) as response:
            if response.status >= 300:
                raise ConnectionError(f"the system answered {response.status} {response.reason}")
            if (response.content_length or 0) > _MOST_BYTES:
                raise ValueError(f"the reply is larger than {_MOST_BYTES >> 20} MiB")
            reply = await response.json(content_type=None)
        return {field: _at(reply, path) for field, path in self._settings.response.items()} or reply

    def _redact(self, text: str) -> str:
        """Errors often quote a request, and are stored and exported."""
        keys = [value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) >= 8]
        for secret in (*self._headers.values(), *keys):
            text = text.replace(secret, "…")
        return _URL_SECRETS.sub("…", text)


async def call(function: Callable[..., Any], *arguments: object, **options: object) -> Any:
    """Await a user's function, sync or async. A daemon thread lets the process end even if the function never does."""
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*arguments, **options))
            except BaseException as error:
                unfit = isinstance(error, StopIteration) or not isinstance(error, Exception)
                outcome.set_exception(RuntimeError(repr(error)) if unfit else error)

    threading.Thread(target=work, daemon=True).start()
    result = await asyncio.wrap_future(outcome)
    return await result if inspect.isawaitable(result) else result


def _as_mapping(reply: Any) -> Mapping[str, Any]:
    if reply is None or isinstance(reply, str):
        return {"answer": reply or ""}
    if hasattr(reply, "model_dump"):
        reply = reply.model_dump()
    elif is_dataclass(reply) and not isinstance(reply, type):
        reply = asdict(reply)
    elif isinstance(reply, tuple) and len(reply) == 2:
        reply = reply._asdict() if hasattr(reply, "_asdict") else {"answer": reply[0], "contexts": reply[1]}
    if not isinstance(reply, Mapping):
        raise TypeError(
            f"the system returned a {type(reply).__name__}. Return text, or a dict with answer and contexts"
        )
    return reply


def _filled(template: Any, values: Mapping[str, object]) -> Any:
    """Placeholders are whole JSON values, so a question is never spliced into text."""
    if isinstance(template, dict):
        return {key: _filled(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(item, values) for item in template]
    return values.get(template, template) if isinstance(template, str) else template


def _at(value: Any, path: str) -> Any:
    """The part of a reply at a path such as "choices.0.text". A name applies to each item of a list."""
    for step in path.split("."):
        try:
            if isinstance(value, list):
                value = value[int(step)] if step.isdigit() else [item[step] for item in value]
            else:
                value = value[step]
        except (LookupError, TypeError):
            raise LookupError(f"the reply has nothing at '{path}'") from None
    return value
