"""`copyhound list`."""

from pathlib import Path

import click

from copyhound.cli import options
from copyhound.cli.terminal import Progress


@click.command()
@click.argument("catalogue", type=options.PATH)
@click.argument("text", default="")
@click.option("--held", is_flag=True, help="Only those that wait for `settle`.")
@click.option("--format", "format_name", type=click.Choice(["table", "csv", "jsonl"]), default="table")
def command(catalogue: Path, text: str, held: bool, format_name: str) -> None:
    """Show references and their rights.

    With TEXT, show only those whose id, title or holder contains it.
    """
    from copyhound.catalogue import Catalogue
    from copyhound.reports.listing import listing

    references = (each for each in Catalogue.open(catalogue).search(text) if each.held or not held)
    with Progress("listing") as progress:
        for line in listing(references, format_name):
            progress.output(line)
