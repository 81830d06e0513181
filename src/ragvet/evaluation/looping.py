"""Running async work from plain code."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import wait
from typing import Generic, TypeVar

from anyio import CancelScope
from anyio.from_thread import start_blocking_portal

from ragvet.judges.questions import Judge

T = TypeVar("T")
R = TypeVar("R")


def run_async(work: Callable[[], Awaitable[R]], judges: Iterable[Judge]) -> R:
    """The work gets a loop and a thread of its own, since the caller may be in a loop. The judges are then closed."""

    async def work_then_close() -> R:
        others = asyncio.all_tasks()
        try:
            return await work()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            pending = asyncio.all_tasks() - others
            for task in pending:
                task.cancel()
            with CancelScope(shield=True):
                await asyncio.gather(*pending, return_exceptions=True)
                for judge in judges:
                    await judge.close()

    with start_blocking_portal() as portal:
        outcome = portal.start_task_soon(work_then_close)
        # Polars's signal handler makes an endless wait deaf to Ctrl-C, so this one wakes to look.
        while wait([outcome], timeout=0.1).not_done:
            pass
        return outcome.result()


async def each(
    items: Sequence[T], step: Callable[[T], Awaitable[R]], at_once: int, advance: Callable[[], None]
) -> list[R]:
    """The step's result for every item, in order, with a bounded number in progress."""
    results: dict[int, R] = {}
    queue = enumerate(items)

    async def work() -> None:
        for position, item in queue:
            results[position] = await step(item)
            advance()

    await asyncio.gather(*(work() for _ in range(at_once)))
    return [results[position] for position in range(len(items))]


class Together(Generic[T, R]):
    """Items that come in the same turn of the event loop are handled in one call, whose result they all get."""

    def __init__(self, handle: Callable[[list[T]], R]) -> None:
        self._handle = handle
        self._items: list[T] = []
        self._next: asyncio.Task[R] | None = None

    async def __call__(self, item: T) -> R:
        self._items.append(item)
        if self._next is None or self._next.done():
            self._next = asyncio.create_task(self._flush())
        return await asyncio.shield(self._next)

    async def _flush(self) -> R:
        items, self._items = self._items, []
        return self._handle(items)
