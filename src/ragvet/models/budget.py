"""Prices, and a limit on spending that calls in flight cannot overrun."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from ragvet.errors import JudgeDownError
from ragvet.settings import Price


@cache
def listed_price(model: str) -> Price | None:
    """The maker's list price, from the table that ships in genai-prices. Nothing is fetched."""
    from genai_prices import Usage, calc_price

    try:
        listed = calc_price(Usage(input_tokens=1000, output_tokens=1000), model)
    except LookupError:
        return None
    return Price(input=float(listed.input_price) * 1000, output=float(listed.output_price) * 1000)


class Budget:
    def __init__(self, dollars: float | None) -> None:
        self.dollars = dollars
        self.spent = 0.0
        self.exhausted = False
        self._held: list[float] = []
        self._released = asyncio.Event()

    @asynccontextmanager
    async def hold(self, most: float) -> AsyncIterator[None]:
        """Set aside the most that a call can cost. Calls wait for each other when money is short."""
        while self.dollars is not None and self.spent + sum(self._held) + most > self.dollars:
            if not self._held:
                self.exhausted = True
                raise JudgeDownError(
                    f"The budget of ${self.dollars:g} allows no more calls: ${self.spent:.4f} is spent."
                )
            self._released.clear()
            await self._released.wait()
        self._held.append(most)
        try:
            yield
        finally:
            self._held.remove(most)
            self._released.set()
