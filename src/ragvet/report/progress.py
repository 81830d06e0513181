"""Progress on stderr: a bar on a terminal, and an occasional plain line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields the function to call after each step."""
    console = Console(stderr=True)
    columns = (title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, speed_estimate_period=120)
    task = bar.add_task(title, total=total)
    if console.is_terminal or console.is_jupyter:

        def show() -> None:
            # Not before the first step is done, as models may be downloading with bars of their own.
            bar.start()
            bar.advance(task)

        console.print(f"{title}: {total:,} to do", style="dim", highlight=False)
        try:
            yield show
        finally:
            bar.stop()
        return

    last_line = time.monotonic()

    def advance() -> None:
        nonlocal last_line
        bar.advance(task)
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES and (left := bar.tasks[0].time_remaining):
            last_line = time.monotonic()
            print(
                f"{title}: {bar.tasks[0].completed:,.0f} of {total:,}, {timedelta(seconds=left)} left",
                file=sys.stderr,
            )

    yield advance
