"""`copyhound settle`."""

import getpass
from pathlib import Path

import click

from copyhound.cli import options


@click.command()
@click.argument("catalogue", type=options.PATH)
@click.argument("decision", type=click.Choice(["accept", "reject"]))
@click.argument("ids", nargs=-1, required=True)
@click.option("--by", metavar="NAME", default=getpass.getuser, help="Who decides.  [default: your login]")
def command(catalogue: Path, decision: str, ids: tuple[str, ...], by: str) -> None:
    """Accept or reject held references.

    A reference is held when it copies another holder's; `list --held` shows them. Once accepted, it
    matches like any other. A rejected one is withdrawn.
    """
    from copyhound.catalogue import Catalogue
    from copyhound.cli.answers import show_answers

    opened = Catalogue.open(catalogue)
    references = options.named_references(opened, ids)
    answers = (opened.settle(each.id, accept=decision == "accept", by=by) for each in references)
    show_answers(answers, len(references), "settling", "settled")
