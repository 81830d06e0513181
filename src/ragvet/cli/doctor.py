"""The command that checks the set-up."""

from dataclasses import asdict

import typer

from ragvet.cli.output import AsJson, Judges, print_json


def doctor(judge: Judges = None, as_json: AsJson = False) -> None:
    """Check the settings, the store, the models and each judge, and say what to fix."""
    from rich.text import Text

    from ragvet.evaluation.doctor import run_checks
    from ragvet.report.screen import safe, show

    checks = []
    for check in run_checks(judge or ()):
        checks.append(check)
        mark = ("FAIL", "bold red") if check.exit_code else ("ok  ", "green")
        show(Text.assemble(mark, safe(f"  {check.name}: {check.message}")), stderr=as_json)
    if as_json:
        print_json({"checks": [asdict(check) | {"ok": not check.exit_code} for check in checks]})
    raise typer.Exit(next((check.exit_code for check in checks if check.exit_code), 0))
