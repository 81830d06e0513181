"""Requests to an OpenAI-compatible server: retries, deadlines, and telling one bad request from a dead server."""

import asyncio
import os
import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

from pydantic_core import from_json, to_json

from ragvet.errors import JudgeDownError, JudgeFailedError
from ragvet.models.throttle import Throttle
from ragvet.settings import JudgeSettings

if TYPE_CHECKING:
    from aiohttp import ClientSession

ATTEMPTS = 6
RATE_LIMITED_ATTEMPTS = 10
LONGEST_WAIT = 120
_CURES = {
    401: "Check the key in {key}.",
    402: "The account is out of credit.",
    404: "Check the model's name, and the base URL, which usually ends in /v1.",
}


class RejectedError(JudgeFailedError):
    """The server will not take this request as it is. `param` is the field that it blames, if it says."""

    def __init__(self, message: str, param: str | None) -> None:
        super().__init__(message)
        self.param = param


class _TransientError(Exception):
    def __init__(self, message: str, *, wait: float | None = None, rate_limited: bool = False) -> None:
        super().__init__(message)
        self.wait, self.rate_limited = wait, rate_limited


class Endpoint:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._key = os.getenv(settings.api_key_env or "", "").strip()
        self._host = urlsplit(settings.base_url).netloc.rpartition("@")[2]
        self._throttle = Throttle(settings.concurrency)
        self._last_success = float("-inf")
        self._probe: asyncio.Task[None] | None = None
        self._down: str | None = None

    async def post(self, path: str, body: Mapping[str, Any], *, urgent: bool) -> Any:
        """The decoded reply. Raises JudgeFailedError if this request fails, and JudgeDownError if all would."""
        failures, first_sent = {True: 0, False: 0}, None
        while True:
            attempt = sum(failures.values())
            # A retry takes its turn anew, so that a limit that has fallen holds for it too.
            async with self._throttle.turn(urgent or attempt > 0):
                first_sent = first_sent or time.monotonic()
                if self._probe:  # Nothing more is sent while the server is in doubt.
                    await self._probe
                try:
                    return await self._send(path, body)
                except _TransientError as error:
                    failures[error.rate_limited] += 1
                    await self._raise_if_hopeless(error, failures[True], failures[False], first_sent)
                    backoff = min(0.25 * 2**attempt, 8) * random.uniform(0.75, 1)
                    await asyncio.sleep(backoff if error.wait is None else error.wait)

    async def _raise_if_hopeless(self, error: _TransientError, refusals: int, faults: int, first_sent: float) -> None:
        if refusals == RATE_LIMITED_ATTEMPTS and self._last_success < first_sent:
            raise self._stop(f"{error} It refuses every call: check the account's rate limit.") from None
        deadlines = (time.monotonic() - first_sent) / self._settings.timeout
        if faults >= 3 or deadlines >= 1:
            await self.check_alive(since=first_sent)
        if faults >= (3 if deadlines >= 3 else ATTEMPTS) or refusals == 3 * RATE_LIMITED_ATTEMPTS:
            raise JudgeFailedError(f"{error} Tried {refusals + faults} times.") from None

    async def check_alive(self, since: float) -> None:
        """Unless some call has succeeded since then, try a trivial one, and stop everything if that fails too."""

        async def probe() -> None:
            body = {"model": self._settings.model, "messages": [{"role": "user", "content": "Reply with OK."}]}
            try:
                await self._send("/chat/completions", body)
            except _TransientError as error:
                if not error.rate_limited:
                    raise self._stop(f"{error} Check that the server is up, and its base URL.") from None
            except RejectedError as error:
                raise self._stop(str(error)) from None

        if self._last_success < since:
            if self._probe is None or self._probe.done():
                self._probe = asyncio.create_task(probe())
            await self._probe

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()

    @cached_property
    def _session(self) -> "ClientSession":
        import aiohttp

        settings, address = self._settings, urlsplit(self._settings.base_url)
        credentials = {"api-key": self._key} if settings.api_version else {"Authorization": f"Bearer {self._key}"}
        return aiohttp.ClientSession(
            headers={"Content-Type": "application/json"} | (credentials if self._key else {}),
            timeout=aiohttp.ClientTimeout(sock_connect=3),
            connector=aiohttp.TCPConnector(limit=0),
            proxy=None if proxy_bypass(address.hostname or "") else getproxies().get(address.scheme),
        )

    async def _send(self, path: str, body: Mapping[str, Any]) -> Any:
        import aiohttp

        if self._down:
            raise JudgeDownError(self._down)
        settings, session = self._settings, self._session
        if settings.api_version:  # Azure's dated API, where the model is a deployment's name.
            path = (
                f"/openai/deployments/{quote(body['model'], safe='')}{path}?api-version={quote(settings.api_version)}"
            )
        sent = time.monotonic()
        try:
            # Case text goes only where the user named, so a redirect is an error.
            request = session.post(settings.base_url.rstrip("/") + path, data=to_json(body), allow_redirects=False)
            async with asyncio.timeout(settings.timeout), request as response:
                text = self._redact(await response.text("utf-8", errors="replace"))
        except (aiohttp.ClientError, ValueError) as error:
            raise _TransientError(f"{self._host} cannot be reached ({type(error).__name__}).") from None
        except TimeoutError:
            self._throttle.narrow(sent)
            raise _TransientError(f"{self._host} gave no reply in {settings.timeout:g} s.") from None
        if response.status == 429:
            self._throttle.narrow(sent)
        if response.status >= 300:
            raise self._classify(response.status, text, response.headers)
        try:
            reply = from_json(text)
        except ValueError:
            raise _TransientError(f"{self._host} replied with something other than JSON.") from None
        self._last_success = time.monotonic()
        self._throttle.widen()
        return reply

    def _classify(self, status: int, text: str, headers: Mapping[str, str]) -> Exception:
        details = _error_details(text)
        message = f"{self._host} answered {status}: {str(details.get('message', text))[:300].strip().rstrip('.')}."
        if "insufficient_quota" in (details.get("code"), details.get("type")):
            return self._stop(f"{message} The account's quota is used up.")
        if status in _CURES or status < 400:
            cure = _CURES.get(status, "Use the address that it redirects to.")
            return self._stop(f"{message} {cure.format(key=self._settings.api_key_env or 'the api_key_env setting')}")
        # A filter may refuse one input with 403. If it is the key, the trivial call that follows fails too.
        if status not in (408, 409, 429) and status < 500:
            return RejectedError(message, details.get("param"))
        wait = _retry_after(headers)
        if wait is not None and wait > LONGEST_WAIT:
            return self._stop(f"{message} It asks for a wait of {wait:.0f} s.")
        return _TransientError(message, wait=wait, rate_limited=status == 429)

    def _stop(self, reason: str) -> JudgeDownError:
        self._down = self._down or reason
        return JudgeDownError(self._down)

    def _redact(self, text: str) -> str:
        """Servers quote a wrong key back. Short ones, such as "ollama", are placeholders and also plain words."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _error_details(text: str) -> dict[str, Any]:
    try:
        body = from_json(text)
    except ValueError:
        return {"message": re.sub(r"(<[^>]*>|\s)+", " ", text[:2000])}
    body = body[0] if isinstance(body, list) and body else body  # Gemini wraps its error in an array.
    details = body.get("error", body) if isinstance(body, dict) else body
    return details if isinstance(details, dict) else {"message": details}


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
