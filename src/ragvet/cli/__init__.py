"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import atexit
import gc
import io
import os
import sys

import click

from ragvet.cli import (
    alerts,
    comparing,
    datasets,
    doctor,
    evaluating,
    experiments,
    labelling,
    reading,
    releases,
    serving,
    tokens,
    traffic,
)
from ragvet.cli.output import say
from ragvet.errors import RagvetError

_COMMANDS = [
    *(evaluating.evaluate, evaluating.retrieval, reading.runs, reading.show, reading.export, reading.delete),
    *(comparing.compare, comparing.gate, labelling.labels, labelling.audit, datasets.dataset, doctor.doctor),
    *(serving.serve, tokens.token, traffic.traffic, experiments.experiment, releases.release, alerts.alerts),
]


@click.group(commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="ragvet")
def app() -> None:
    """Evaluate RAG: score retrieval and generation apart, and name the cause of each bad answer."""


def main() -> None:
    # Most objects here live until the process ends, so collecting often, or at exit, only costs time.
    gc.set_threshold(400_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        sys.exit(app(prog_name="ragvet", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:  # Click would exit 1, which means that the gate failed.
        say("Interrupted. Finished work is saved, and the same command goes on from there.", stderr=True)
        os._exit(130)  # A plain exit would wait for a model's download or a stuck call.
    except RagvetError as error:
        say(f"Error: {error}", stderr=True)
        sys.exit(error.exit_code)
