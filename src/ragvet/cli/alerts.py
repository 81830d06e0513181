"""The command for alerts."""

import time

import click

from ragvet.cli import options
from ragvet.cli.output import configured, print_rows, say, timestamp


@click.command()
@click.option("--test", is_flag=True, help="Raise a test alert first.")
@options.as_json
def alerts(test: bool, as_json: bool) -> None:
    """Send the alerts that are due, as a running server does, and list the latest."""
    from ragvet.release.alerts import deliver, find_receivers, list_alerts, raise_alert

    with configured() as (database, _):
        receivers = find_receivers()
        if test:
            raise_alert(database, time.time(), "test", "This is a test of ragvet's alerts.", [], {})
        for receiver in receivers:
            while deliver(database, receiver):
                pass
        found = list_alerts(database)
    rows = [
        {
            "time": timestamp(a["time"]),
            "alert": a["data"]["summary"],
            "delivery": ", ".join(map(" ".join, a["delivery"].items())),
        }
        for a in found
    ]
    print_rows(found if as_json else rows, as_json, "No alerts.")
    if not receivers:
        say("No receiver is set. See RAGVET_WEBHOOK_URL and RAGVET_SLACK_URL in docs/releases.md.", stderr=True)
