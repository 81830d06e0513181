"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import io
import sys

import typer

from ragvet.cli import comparing, datasets, doctor, evaluating, labelling, reading
from ragvet.cli.output import say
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
app.command()(reading.export)
app.command()(comparing.compare)
app.command()(comparing.gate)
app.command()(labelling.audit)
app.command()(doctor.doctor)
app.add_typer(labelling.labels, name="labels")
app.add_typer(datasets.dataset, name="dataset")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="ragvet")
    except RagvetError as error:
        say(f"Error: {error}", stderr=True)
        sys.exit(error.exit_code)
