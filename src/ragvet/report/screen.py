"""What all terminal output shares. Users' text goes through `safe`, so it can neither style nor command."""

import io
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from ragvet.report.text import printable
from ragvet.stats.estimates import Estimate

PLAIN_WIDTH = 110


class Printable:
    """A result, as a dataclass, that reads well in a terminal or a notebook and has a JSON form."""

    def sections(self) -> Iterator[RenderableType]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""
        return dict(to_jsonable_python(vars(self)))

    def __rich__(self) -> Group:
        return Group(*self.sections())

    def __repr__(self) -> str:
        return as_text(self)


def safe(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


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
        table.add_column(safe(header), justify="right" if index in right else "left", overflow="fold")
    return table


def with_interval(estimate: Estimate, form: str = ".2f", scale: float = 1) -> str:
    form = form.replace(".", "z.")  # No "-0".
    value, low, high = (
        v if v is None else format(scale * v, form) for v in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value} ({low} to {high})" if low else value or "-"


def estimate_table(title: str, estimates: Mapping[str, Estimate], remarks: Mapping[str, str], digits: int = 2) -> Table:
    table = grid(title, "Score", "95% interval", "Cases", "", right=(1, 2, 3))
    table.columns[0].min_width = 20
    for name, estimate in estimates.items():
        numbers = ["-", ""]
        if estimate.value is not None:
            numbers = [
                f"{estimate.value:.{digits}f}",
                "" if estimate.low is None else f"{estimate.low:.2f} - {estimate.high:.2f}",
            ]
        table.add_row(safe(name), *numbers, f"{estimate.scored:,}", safe(remarks.get(name, ""), "dim"))
    return table
