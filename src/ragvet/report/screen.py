"""What all terminal output shares. Users' text goes through `safe`, so it can neither style nor command."""

import io
import re
from collections.abc import Mapping

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from ragvet.stats.estimates import Estimate

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
PLAIN_WIDTH = 110


def safe(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub("?", text), style)


def show(renderable: RenderableType, *, stderr: bool = False) -> None:
    console = Console(stderr=stderr, highlight=False)
    if console.is_terminal or console.is_jupyter:
        console.print(renderable)
    else:
        console.file.write(as_text(renderable) + "\n")


def as_text(renderable: RenderableType) -> str:
    buffer = io.StringIO()
    Console(file=buffer, width=PLAIN_WIDTH, color_system=None, force_jupyter=False).print(renderable)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def grid(*headers: str, right: tuple[int, ...] = ()) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold", show_header=any(headers))
    for index, header in enumerate(headers):
        table.add_column(header, justify="right" if index in right else "left", overflow="fold")
    return table


def estimate_table(title: str, estimates: Mapping[str, Estimate], remarks: Mapping[str, str], digits: int = 2) -> Table:
    table = grid(title, "Score", "95% interval", "Cases", "", right=(1, 2, 3))
    table.columns[0].min_width = 20
    for name, estimate in estimates.items():
        numbers = ["-", ""]
        if estimate.value is not None:
            numbers = [f"{estimate.value:.{digits}f}", f"{estimate.low:.2f} - {estimate.high:.2f}"]
        table.add_row(safe(name), *numbers, f"{estimate.scored:,}", safe(remarks.get(name, ""), "dim"))
    return table
