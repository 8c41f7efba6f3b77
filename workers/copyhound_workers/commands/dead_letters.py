"""`copyhound dead-letters`."""

import json
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from copyhound.cli.terminal import say
from copyhound.text import for_terminal

if TYPE_CHECKING:
    from copyhound_workers.database import Database
    from copyhound_workers.dead_letters import Stored


@click.group()
def command() -> None:
    """List, replay or discard what the service could not do."""


@command.command("list")
@click.option(
    "--format", "format_name", type=click.Choice(["table", "jsonl"]), default="table", show_default=True
)
def list_letters(format_name: str) -> None:
    """Show each with its reason, oldest first. `jsonl` includes the event."""
    from copyhound_workers import dead_letters
    from copyhound_workers.connecting import connected

    with connected() as service:
        for dead in dead_letters.stored(service.database):
            letter = dead.letter
            if format_name == "jsonl":
                original = None if dead.original is None else dead.original.decode(errors="replace")
                click.echo(json.dumps({"id": dead.id, **dict(letter), "original": original}))
            else:
                about = letter.upload_id or letter.reference_id or "-"
                click.echo(for_terminal(f"{dead.id}  {letter.stream}  {about}  {letter.reason}"))


def _choice(function: Callable[..., Any]) -> Callable[..., Any]:
    function = click.option("--all", "everything", is_flag=True, help="Every dead letter.")(function)
    return click.argument("ids", nargs=-1)(function)


def _chosen(database: "Database", ids: tuple[str, ...], everything: bool) -> "Iterable[Stored]":
    from copyhound_workers import dead_letters

    if bool(ids) == everything:
        raise click.UsageError("give either ids or --all")
    return (
        dead_letters.stored(database) if everything else [dead_letters.find(database, name) for name in ids]
    )


@command.command()
@_choice
def replay(ids: tuple[str, ...], everything: bool) -> None:
    """Send them again, once their cause is put right."""
    from copyhound_workers import dead_letters
    from copyhound_workers.connecting import connected

    with connected() as service:
        count = 0
        for dead in _chosen(service.database, ids, everything):
            if everything and dead.original is None:
                say(f"{dead.id} holds no event, and stays")
            else:
                dead_letters.replay(service.database, dead)
                count += 1
    say(f"{count:,} replayed")


@command.command()
@_choice
def discard(ids: tuple[str, ...], everything: bool) -> None:
    """Delete them."""
    from copyhound_workers import dead_letters
    from copyhound_workers.connecting import connected

    with connected() as service:
        count = 0
        for dead in _chosen(service.database, ids, everything):
            dead_letters.discard(service.database, dead)
            count += 1
    say(f"{count:,} discarded")
