"""Progress on stderr: a bar on a terminal, and an occasional plain line in a log."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from ragvet.report.screen import safe

_SECONDS_BETWEEN_LINES = 30


class Advance(Protocol):
    def __call__(self, steps: int = 1, more: int = 0) -> None:
        """Some steps are done, and `more` have been found to do."""


def unseen(steps: int = 1, more: int = 0) -> None:
    """The progress of work that nobody watches."""


def forewarn(notes: Sequence[str]) -> None:
    """Whoever is watching can stop a long run over a misread file. Others get the notes with the results."""
    console = Console(stderr=True, highlight=False)
    for note in notes if console.is_terminal or console.is_jupyter else ():
        console.print(safe(note, "yellow"))


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Advance]:
    console = Console(stderr=True)
    columns = (title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, speed_estimate_period=120)
    task_id = bar.add_task(title, total=total)
    task, live, last_line = bar.tasks[0], console.is_terminal or console.is_jupyter, time.monotonic()

    def advance(steps: int = 1, more: int = 0) -> None:
        nonlocal last_line
        task.total = (task.total or 0) + more
        bar.advance(task_id, steps)
        if live:  # Not before the first step is done, as models may be downloading with bars of their own.
            bar.start()
        elif time.monotonic() - last_line > _SECONDS_BETWEEN_LINES and (left := task.time_remaining):
            last_line = time.monotonic()
            print(
                f"{title}: {task.completed:,.0f} of {task.total:,.0f}, {timedelta(seconds=left)} left", file=sys.stderr
            )

    if live:
        console.print(f"{title}: {total:,} to do", style="dim", highlight=False)
    try:
        yield advance
    finally:
        if live:
            bar.stop()
