"""`copyhound export`."""

from pathlib import Path

import click

from copyhound.cli import options
from copyhound.cli.terminal import say


@click.command()
@click.argument("catalogue", type=options.PATH)
@click.argument("archive", type=options.PATH)
def command(catalogue: Path, archive: Path) -> None:
    """Write a whole catalogue to one ZIP file."""
    from copyhound.catalogue import Catalogue
    from copyhound.catalogue.archive import export_catalogue

    count = export_catalogue(Catalogue.open(catalogue), archive)
    say(f"wrote {archive}: {count:,} exported")
