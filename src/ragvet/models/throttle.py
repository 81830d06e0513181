"""How many calls to keep in flight: fewer when the server pushes back, and more again while it keeps up."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_KEPT = 0.6


class Throttle:
    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._last_cut = float("-inf")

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
        """By two for each round of calls that succeeds."""
        self._limit = min(self._most, self._limit + 2 / self._limit)

    def narrow(self, sent_at: float) -> None:
        """The first refusal of a burst cuts the limit. Each later one takes off only its own call's part of it."""
        if sent_at > self._last_cut:
            self._limit = max(1.0, self._limit * _KEPT)
            self._last_cut = time.monotonic()
        else:
            self._limit = max(1.0, self._limit - _KEPT)
