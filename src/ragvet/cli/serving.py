"""The commands for the server and its tokens."""

import os
from contextlib import suppress

import click

from ragvet.cli import options
from ragvet.cli.output import open_store, print_json, print_rows, say, timestamp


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


@click.group()
def token() -> None:
    """Make and revoke the server's tokens. Once one has been made, every call and page needs one."""


@token.command()
@click.argument("name")
@click.option("--role", type=click.Choice(["ingest", "review", "admin"]), required=True)
@options.as_json
def create(name: str, role: str, as_json: bool) -> None:
    """Print a new token. Only its hash is stored, so it cannot be shown again."""
    from ragvet.store.tokens import create_token

    with open_store() as database:
        secret = create_token(database, name, role)
    if as_json:
        print_json({"name": name, "role": role, "token": secret})
    else:
        say(secret)


@token.command("list")
@options.as_json
def list_all(as_json: bool) -> None:
    """List the tokens."""
    from ragvet.store.tokens import list_tokens

    with open_store() as database:
        rows = [
            {
                "name": t.name,
                "role": t.role,
                "created": timestamp(t.created),
                "revoked": t.revoked and timestamp(t.revoked),
            }
            for t in list_tokens(database)
        ]
    print_rows(rows, as_json, "No tokens, so the server answers only on this machine.")


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Revoke a token, and sign out whoever used it."""
    from ragvet.store.tokens import revoke_token

    with open_store() as database:
        revoke_token(database, name)
    say(f"Revoked {name}.")
