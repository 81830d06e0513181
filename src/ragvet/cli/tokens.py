"""The commands for the server's tokens."""

import click

from ragvet.cli import options
from ragvet.cli.output import configured, print_json, print_rows, say, timestamp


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

    with configured() as (database, _):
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

    with configured() as (database, _):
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

    with configured() as (database, _):
        revoke_token(database, name)
    say(f"Revoked {name}.")
