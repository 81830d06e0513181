"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import io
import sys

import typer

from ragvet.cli import evaluating, reading
from ragvet.errors import RagvetError

app = typer.Typer(
    help="Evaluate RAG: score retrieval and generation apart, and name the cause of each bad answer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("eval")(evaluating.evaluate)
app.command()(evaluating.retrieval)
app.command()(reading.runs)
app.command()(reading.show)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="ragvet")
    except RagvetError as error:
        from ragvet.report.screen import safe

        print(f"Error: {safe(str(error)).plain}", file=sys.stderr)
        sys.exit(error.exit_code)
