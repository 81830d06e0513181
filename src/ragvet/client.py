"""The client for your application. No call waits for the network or raises, and it needs only the standard library."""

import atexit
import json
import logging
import os
import threading
import time
import uuid
from collections import OrderedDict, deque
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, Self
from urllib.parse import urlsplit

from ragvet.assignment import CONTROL, Allocation

PORT = 7248
_REFRESH_SECONDS = 2
_TRUSTED_SECONDS = 30
_BATCH_EVENTS, _BATCH_BYTES, _BUFFER_BYTES = 500, 2**22, 2**26
_MOST_FALLBACKS = 10_000
_REFUSED = (400, 413, 422)
_log = logging.getLogger("ragvet")


class Client:
    """Assigns users to variants, and sends interactions and feedback in the background.

    Args:
        url: The server. The default is RAGVET_URL, or else a server on this machine.
        token: An ingest token. The default is RAGVET_TOKEN.
        buffer: The most events to hold while the server is away. `dropped` counts those that were lost.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, buffer: int = 10_000) -> None:
        self._address = urlsplit(url or os.getenv("RAGVET_URL") or f"http://127.0.0.1:{PORT}")
        if self._address.scheme not in ("http", "https") or not self._address.hostname:
            raise ValueError(f"The server's address must look like http://127.0.0.1:{PORT}.")
        token = (token or os.getenv("RAGVET_TOKEN") or "").strip()
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._most = buffer
        self._allocations: dict[str, Allocation] = {}
        self._fetched = float("-inf")
        self._fallbacks: OrderedDict[tuple[str, str], None] = OrderedDict()
        self._starting: dict[int, threading.Lock] = {}
        self._complained = float("-inf")
        self._start()
        atexit.register(self.close, 2)

    def assign(self, experiment: str, user_id: object, default: str = CONTROL) -> str:
        """The user's variant. Out of touch with the server, it is the one last released, or else `default`."""
        self._follow_fork()
        allocation, asker = self._allocations.get(experiment), (experiment, str(user_id))
        if allocation is None and self._ready.is_set():
            known = ", ".join(self._allocations) or "none"
            self._complain(
                f"There is no experiment or release {experiment!r}, so users get {default!r}. Known: {known}"
            )
        with self._changed:
            self._fallbacks.pop(asker, None)
            if allocation and time.monotonic() - self._fetched < _TRUSTED_SECONDS:
                return allocation.variant(asker[1])
            self._fallbacks[asker] = None
            if len(self._fallbacks) > _MOST_FALLBACKS:
                self._fallbacks.popitem(last=False)
        return allocation.released if allocation else default

    def log(self, **fields: Any) -> str:
        """Record an interaction, given as a case's fields with `user_id`. Returns its id, for `feedback`."""
        fields["id"] = str(uuid.uuid4().hex if fields.get("id") is None else fields["id"])
        # A variant that was a fallback was not drawn at random, and would bias the experiment.
        if (str(fields.get("experiment")), str(fields.get("user_id"))) in self._fallbacks:
            fields["unassigned"] = fields.pop("experiment")
        self._put("/v1/interactions", fields)
        return str(fields["id"])

    def feedback(self, interaction_id: object, **fields: Any) -> None:
        """Record `thumbs="up"` or `"down"`, `handoff=True`, or `metric="name", value=1.5`."""
        self._put("/v1/feedback", fields | {"interaction_id": interaction_id})

    def ready(self, timeout: float = 5) -> bool:
        """Wait for the first allocation, say at start-up, so that the first users are assigned too."""
        self._follow_fork()
        return self._ready.wait(timeout)

    def flush(self, timeout: float = 10) -> bool:
        """Wait until the server has all that was recorded. False if time ran out."""
        self._follow_fork()
        self._hurry.set()
        with self._changed:
            return self._changed.wait_for(lambda: not self._events, timeout)

    def close(self, timeout: float = 10) -> None:
        self.flush(timeout)
        atexit.unregister(self.close)
        self._closed.set()
        with self._changed:
            self.dropped += len(self._events)
            self._events.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> None:
        self.dropped = self._bytes = 0
        self._events: deque[tuple[str, str]] = deque()
        self._changed = threading.Condition()
        self._ready, self._hurry, self._closed = threading.Event(), threading.Event(), threading.Event()
        self._pid = os.getpid()
        for work in (self._keep_sending, self._keep_fetching):
            threading.Thread(target=work, name="ragvet", daemon=True).start()

    def _follow_fork(self) -> None:
        """A forked worker has no threads, and the events that it inherits are its parent's to send."""
        if self._pid != (pid := os.getpid()):
            with self._starting.setdefault(pid, threading.Lock()):
                if self._pid != pid:
                    self._start()

    def _put(self, path: str, fields: dict[str, Any]) -> None:
        self._follow_fork()
        try:
            # Encoded now, since the caller may go on to change its lists.
            event = _encode({"time": time.time()} | fields)
        except Exception as error:  # The caller's objects may raise anything.
            event = ""
            self._complain(f"An event could not be written as JSON: {error!r}")
        with self._changed:
            full = len(self._events) >= self._most or self._bytes + len(event) > _BUFFER_BYTES
            if full or not event or self._closed.is_set():
                self.dropped += 1
                return
            self._events.append((path, event))
            self._bytes += len(event)
            if len(self._events) == min(_BATCH_EVENTS, self._most // 2):
                self._hurry.set()

    def _keep_sending(self) -> None:
        while not self._closed.is_set():
            self._hurry.wait(0.5)
            self._hurry.clear()
            while batch := self._next_batch():
                by_path = {path: [event for to, event in batch if to == path] for path in dict(batch)}
                try:
                    refused = sum(self._send(path, events) for path, events in by_path.items())
                except (OSError, HTTPException, ValueError) as error:
                    self._complain(f"Events are held until the server takes them: {error}")
                    self._closed.wait(1)
                    break
                with self._changed:
                    if self._events:
                        self._bytes -= sum(len(self._events.popleft()[1]) for _ in batch)
                        self.dropped += refused
                    self._changed.notify_all()

    def _next_batch(self) -> list[tuple[str, str]]:
        """Events stay in the buffer until they are acknowledged. The server ignores any that it gets twice."""
        batch, size = list[tuple[str, str]](), 0
        with self._changed:
            for entry in self._events:
                if len(batch) == _BATCH_EVENTS or size > _BATCH_BYTES:
                    break
                batch.append(entry)
                size += len(entry[1])
        return batch

    def _send(self, path: str, events: list[str]) -> int:
        """How many events were refused. A refused batch is halved, so that a bad event takes no good one with it."""
        status, reply = self._request("POST", path, f"[{','.join(events)}]")
        if status == 200:
            return 0
        if status not in _REFUSED:
            raise OSError(f"{status} {reply[:300]!r}")
        if half := len(events) // 2:
            return self._send(path, events[:half]) + self._send(path, events[half:])
        self._complain(f"The server refused an event: {reply[:300]!r}")
        return 1

    def _keep_fetching(self) -> None:
        while not self._closed.is_set():
            try:
                status, reply = self._request("GET", "/v1/allocations")
                if status != 200:
                    raise OSError(f"{status} {reply[:300]!r}")
                self._allocations = {
                    name: Allocation(one["salt"], one["shares"], one["released"])
                    for name, one in json.loads(reply).items()
                }
                self._fetched = time.monotonic()
                self._ready.set()
            except (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError) as error:
                self._complain(f"Allocations cannot be fetched: {error}")
            self._closed.wait(_REFRESH_SECONDS)

    def _request(self, method: str, path: str, body: str | None = None) -> tuple[int, bytes]:
        kind = HTTPSConnection if self._address.scheme == "https" else HTTPConnection
        connection = kind(self._address.hostname or "", self._address.port, timeout=30 if body else 5)
        try:
            connection.request(method, self._address.path.rstrip("/") + path, body, self._headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def _complain(self, message: str) -> None:
        """At most one line in ten seconds reaches the application's log."""
        if time.monotonic() - self._complained > 10:
            self._complained = time.monotonic()
            _log.warning("ragvet: %s", message)


def _simplify(value: Any) -> object:
    """Documents of LangChain and the like, NumPy's values, and dates."""
    method = next((name for name in ("model_dump", "tolist", "isoformat") if hasattr(value, name)), None)
    return getattr(value, method)() if method else list(value) if isinstance(value, set) else str(value)


_encode = json.JSONEncoder(default=_simplify).encode
