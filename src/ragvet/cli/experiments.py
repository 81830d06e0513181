"""The commands for experiments."""

from collections.abc import Sequence
from pathlib import Path

import click

from ragvet.cli import options
from ragvet.cli.output import configured, present, print_rows, say


def _shares(context: click.Context, option: click.Parameter, written: Sequence[str]) -> dict[str, float]:
    try:
        return {name: float(share.rstrip("%")) for name, share in options.pairs(context, option, written).items()}
    except ValueError:
        raise click.BadParameter("give a variant and a number, such as control=90.") from None


shares = click.option(
    "--share", "shares", multiple=True, callback=_shares, metavar="VARIANT=N", help="Give one for each variant."
)


@click.group()
def experiment() -> None:
    """Run A/B experiments, which may be looked at as often as you like."""


@experiment.command()
@click.argument("name")
@shares
@click.option(
    "--setting",
    "declared",
    multiple=True,
    callback=options.pairs,
    metavar="VARIANT:KEY=VALUE",
    help="A variant's setting.",
)
@click.option("--dataset", help="The eval set that the change was tested on. Its version is then kept.")
def start(name: str, shares: dict[str, float], declared: dict[str, str], dataset: str | None) -> None:
    """Start assigning users: by default, half to control and half to candidate."""
    from ragvet.online.experiments import start_experiment

    settings: dict[str, dict[str, object]] = {}
    for written, value in declared.items():
        variant, _, key = written.partition(":")
        if not key:
            raise click.UsageError("write a setting as VARIANT:KEY=VALUE, such as candidate:model=gpt-5.")
        settings.setdefault(variant, {})[key] = value
    with configured() as (database, _settings):
        say(f"{name}: {_split(start_experiment(database, name, shares, settings, dataset).allocation().shares)}")


@experiment.command("list")
@options.as_json
def list_all(as_json: bool) -> None:
    """List the experiments."""
    from ragvet.store.experiments import load_experiments

    with configured() as (database, _):
        found = load_experiments(database).values()
    rows = [
        {"name": e.name, "state": "running" if e.running else "stopped", "split": _split(e.allocation().shares)}
        for e in found
    ]
    print_rows(rows, as_json, "No experiments yet. Start one with: ragvet experiment start NAME")


@experiment.command()
@click.argument("name")
@options.as_json
def show(name: str, as_json: bool) -> None:
    """Show the result so far."""
    from ragvet.release.watch import result_of

    with configured() as (database, settings):
        present(result_of(database, settings, name), as_json)


@experiment.command()
@click.argument("name")
@shares
def ramp(name: str, shares: dict[str, float]) -> None:
    """Change the shares. This begins a new stage."""
    from ragvet.online.experiments import ramp_experiment

    with configured() as (database, _):
        say(f"{name}: {_split(ramp_experiment(database, name, shares).allocation().shares)}")


@experiment.command()
@click.argument("name")
@click.option("--winner", help="The variant that everyone gets from now on. The default is control.")
def stop(name: str, winner: str | None) -> None:
    """End an experiment."""
    from ragvet.online.experiments import stop_experiment

    with configured() as (database, _):
        say(f"{name} has ended. Everyone gets {stop_experiment(database, name, winner).released}.")


@experiment.command()
@click.argument("name")
@click.argument("file", type=options.PATH)
def export(name: str, file: Path) -> None:
    """Write a row for each interaction, with its outcomes and without its text."""
    from ragvet.online.exports import export_experiment

    with configured() as (database, settings):
        export_experiment(database, settings, name, file)


@experiment.command()
@click.argument("file", type=options.PATH)
@click.option("--control", help="The control's name, if it is not control, baseline or the first in the alphabet.")
@shares
@options.as_json
def analyze(file: Path, control: str | None, shares: dict[str, float], as_json: bool) -> None:
    """Analyse a file with a row for each interaction or user, and a column named variant."""
    from ragvet.online.experiment_files import analyze_file
    from ragvet.settings import load_settings

    present(analyze_file(file, control, shares, load_settings().live.follow_up_seconds), as_json)


def _split(shares: dict[str, float]) -> str:
    return ", ".join(f"{name} {100 * share:.3g}%" for name, share in shares.items())
