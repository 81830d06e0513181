"""The commands for releases."""

import getpass
import shlex
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ragvet.cli import options
from ragvet.cli.output import configured, present, print_json, print_rows, say, timestamp

if TYPE_CHECKING:
    from ragvet.release.machine import Action
    from ragvet.release.records import Release
    from ragvet.settings import Settings
    from ragvet.store.database import Database


@click.group()
def release() -> None:
    """Release a change in stages, which halt by themselves if it does harm."""


@release.command()
@click.argument("name")
@click.argument("baseline")
@click.argument("candidate")
@options.as_json
def start(name: str, baseline: str, candidate: str, as_json: bool) -> None:
    """Gate two runs, and give the candidate its first users. Exits 1 if it is blocked."""
    from ragvet.evaluation.run import load_run
    from ragvet.release.control import start_release

    runs = load_run(baseline), load_run(candidate)
    with configured() as (database, settings):
        started = start_release(database, settings, name, *runs, settings.release, getpass.getuser())
        _present(database, settings, started, as_json)
    raise click.exceptions.Exit(int(started.standing.state in ("blocked", "halted")))


@release.command("list")
@options.as_json
def list_all(as_json: bool) -> None:
    """List the releases, newest first."""
    from ragvet.release.records import list_releases

    with configured() as (database, _):
        rows = [
            {
                "name": r.name,
                "state": r.standing.state,
                "share": r.standing.share(r.policy) if as_json else f"{r.standing.share(r.policy):.0%}",
                "started": timestamp(r.started),
            }
            for r in list_releases(database)
        ]
    print_rows(rows, as_json, "No releases yet. Start one with: ragvet release start NAME BASELINE CANDIDATE")


@release.command()
@click.argument("name")
@options.as_json
def status(name: str, as_json: bool) -> None:
    """Take any step that is due, and show where the release stands and what it waits for."""
    from ragvet.release.watch import Watcher

    with configured() as (database, settings):
        _present(database, settings, Watcher(database, settings).advance(name), as_json)


@release.command()
@click.argument("name")
@click.option("--timeout", type=click.FloatRange(0), default=float("inf"), metavar="SECONDS")
@options.as_json
def wait(name: str, timeout: float, as_json: bool) -> None:
    """Wait for the end. Exits 0 if it is released, 1 if halted or blocked, and 3 if time ran out."""
    from ragvet.release.watch import Watcher

    deadline, steps = time.monotonic() + timeout, 0
    with configured() as (database, settings):
        watcher = Watcher(database, settings)
        while (found := watcher.advance(name)).is_going and (left := deadline - time.monotonic()) > 0:
            if found.steps != steps:
                steps = found.steps
                say(f"{name}: {found.standing.state}, {found.standing.share(found.policy):.0%}", stderr=True)
            time.sleep(min(left, 2))
        _present(database, settings, found, as_json)
    raise click.exceptions.Exit(3 if found.is_going else int(found.standing.state != "released"))


@release.command()
@click.argument("name")
@click.option("--out", type=options.PATH, help="Write the cases that wait for review to this sheet.")
@click.option("--add", "labelled", type=options.PATH, help="Read a labelled sheet back, and decide if it is complete.")
@options.as_json
def review(name: str, out: Path | None, labelled: Path | None, as_json: bool) -> None:
    """Have people stand in for the judge while it is down. This needs no server."""
    from ragvet.evaluation.labelling import add_labels
    from ragvet.release.records import find_release
    from ragvet.release.review import check_degraded, rule_of, write_review
    from ragvet.release.watch import Watcher

    if bool(out) == bool(labelled):
        raise click.UsageError("give either --out, for a sheet to fill in, or --add, for one that is filled in.")
    with configured() as (database, settings):
        check_degraded(found := find_release(database, name))
        if out:
            count = write_review(database, found, out)
            if as_json:
                print_json({"file": str(out), "cases": count, "rule": rule_of(found)})
            else:
                again = shlex.join(["ragvet", "release", "review", name, "--add", str(out)])
                say(f"Wrote {count} cases. {rule_of(found)}\nLabel them, then: {again}")
            return
        add_labels(found.candidate, labelled)
        _present(database, settings, found := Watcher(database, settings).advance(name), as_json)
    raise click.exceptions.Exit(int(found.standing.state in ("blocked", "halted")))


@release.command()
@click.argument("name")
@options.as_json
def history(name: str, as_json: bool) -> None:
    """List every step, with who or what took it and why."""
    from ragvet.release.records import history_of

    with configured() as (database, _):
        entries = history_of(database, name)
    rows = [
        asdict(e)
        if as_json
        else {
            "time": timestamp(e.time),
            "step": e.event,
            "share": f"{e.share:.0%}",
            "by": e.by,
            "why": "\n".join(e.reasons),
        }
        for e in entries
    ]
    print_rows(rows, as_json, "")


def _present(database: "Database", settings: "Settings", found: "Release", as_json: bool) -> None:
    from ragvet.online.faults import faults_of
    from ragvet.release.control import status_of
    from ragvet.store.experiments import find_experiment

    present(status_of(database, settings, found), as_json)
    if found.standing.state == "halted" and not as_json:
        if faults := faults_of(database, find_experiment(database, found.name)):
            present(faults, as_json)
        else:
            say("No live answer of the candidate's is judged yet. `ragvet traffic judge` may show what went wrong.")


def _add_action(action: "Action", meaning: str) -> None:
    @release.command(action, help=meaning)
    @click.argument("name")
    @click.option("--reason", required=True, help="It goes into the release's history.")
    @options.as_json
    def command(name: str, reason: str, as_json: bool) -> None:
        from ragvet.release.control import intervene

        with configured() as (database, settings):
            _present(database, settings, intervene(database, name, action, reason, getpass.getuser()), as_json)


_add_action("halt", "Give everyone control at once. This also rolls a released one back.")
_add_action("promote", "Give everyone the candidate now, without waiting for the evidence.")
_add_action("resume", "Start a halted release again from its first stage, as a new experiment.")
_add_action("trial", "Try a candidate that failed the gate. It is released only if it proves better online.")
