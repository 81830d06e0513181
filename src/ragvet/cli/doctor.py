"""The command that checks the set-up."""

from dataclasses import asdict

import click

from ragvet.cli import options
from ragvet.cli.output import print_json


@click.command()
@options.judge
@options.as_json
def doctor(judge: tuple[str, ...], as_json: bool) -> None:
    """Check the settings, the store, the models and each judge, and say what to fix."""
    from rich.text import Text

    from ragvet.evaluation.doctor import run_checks
    from ragvet.report.screen import safe, show

    checks = []
    for check in run_checks(judge):
        checks.append(check)
        mark = ("FAIL", "bold red") if check.exit_code else ("ok  ", "green")
        show(Text.assemble(mark, safe(f"  {check.name}: {check.message}")), stderr=as_json)
    if as_json:
        print_json({"checks": [asdict(check) | {"ok": not check.exit_code} for check in checks]})
    raise click.exceptions.Exit(next((check.exit_code for check in checks if check.exit_code), 0))
