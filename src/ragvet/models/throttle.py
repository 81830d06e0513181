"""How many calls to keep in flight: more while the server keeps up, fewer when it pushes back."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_START = 16


class Throttle:
    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(min(most, _START))
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._last_cut: float | None = None

    @asynccontextmanager
    async def turn(self, urgent: bool) -> AsyncIterator[None]:
        """An urgent call goes to the head of the queue."""
        while self._in_flight >= int(self._limit):
            turn = asyncio.get_running_loop().create_future()
            (self._waiting.appendleft if urgent else self._waiting.append)(turn)
            await turn
        self._in_flight += 1
        try:
            yield
        finally:
            self._release()

    def _release(self) -> None:
        self._in_flight -= 1
        room = int(self._limit) - self._in_flight
        while room > 0 and self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                room -= 1

    def widen(self) -> None:
        """As TCP does: grow fast until the first refusal, and slowly after it."""
        self._limit = min(self._most, self._limit + (3 if self._last_cut is None else 2 / self._limit))

    def narrow(self, sent_at: float) -> None:
        """A burst of refusals cuts the limit once, since calls sent before the cut say nothing about it."""
        if self._last_cut is None or sent_at > self._last_cut:
            self._limit = max(1.0, self._limit * 0.6)
            self._last_cut = time.monotonic()
