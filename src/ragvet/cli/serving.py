"""The command that runs the server."""

import os
from contextlib import suppress

import click


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=7248, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but a loopback address needs a token.")
def serve(port: int, host: str) -> None:
    """Serve the web app and the HTTP API, judge live traffic, and watch releases."""
    from ragvet.server import app
    from ragvet.settings import load_settings

    with suppress(KeyboardInterrupt):
        app.serve(load_settings(), host, port)
    os._exit(0)  # Everything is committed, and a plain exit would wait for the judge's current batch.
