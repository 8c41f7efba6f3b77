"""`copyhound tokens`"""

from typing import TYPE_CHECKING

import click

from copyhound.errors import CopyhoundError
from copyhound.text import for_terminal

if TYPE_CHECKING:
    from copyhound_workers.console.tokens import Role, Tokens


def _tokens() -> "Tokens":
    from copyhound_workers.connecting import connected
    from copyhound_workers.console.tokens import Tokens

    return Tokens(click.get_current_context().with_resource(connected()).store)


@click.group("tokens")
def command() -> None:
    """Create, list and revoke tokens for the console and the HTTP API."""


@command.command()
@click.argument("name")
@click.option("--role", type=click.Choice(["platform", "reviewer", "administrator"]), required=True)
def create(name: str, role: "Role") -> None:
    """Print a new token. Decisions made with it are recorded under NAME."""
    from pydantic import ValidationError

    from copyhound.catalogue.rights import in_one_line
    from copyhound_workers.console.tokens import Caller

    try:
        caller = Caller(name=name, role=role)
    except ValidationError as error:
        raise CopyhoundError(in_one_line(error)) from None
    click.echo(_tokens().create(caller))


@command.command("list")
def list_tokens() -> None:
    """Print each token's role and name."""
    for caller in _tokens().callers():
        click.echo(f"{caller.role:<14}{for_terminal(caller.name)}")


@command.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a token, and the browser sessions opened with it."""
    _tokens().revoke(name)
