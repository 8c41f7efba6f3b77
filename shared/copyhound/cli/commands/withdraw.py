"""`copyhound withdraw`."""

from pathlib import Path

import click

from copyhound.cli import options


@click.command()
@click.argument("catalogue", type=options.PATH)
@click.argument("ids", nargs=-1, required=True)
def command(catalogue: Path, ids: tuple[str, ...]) -> None:
    """Take references out of a catalogue.

    IDS are as `list` shows them, or the paths that the pictures were registered from.
    """
    from copyhound.catalogue import Catalogue
    from copyhound.cli.answers import show_answers

    opened = Catalogue.open(catalogue)
    references = options.named_references(opened, ids)
    show_answers(
        (opened.withdraw(each.id) for each in references), len(references), "withdrawing", "withdrawn"
    )
