"""`copyhound archive`."""

from pathlib import Path

import click

from copyhound.cli import options
from copyhound.cli.terminal import say

archive_argument = click.argument("archive", type=options.PATH)


@click.group()
def command() -> None:
    """Export or import the service's catalogue."""


@command.command()
@archive_argument
def export(archive: Path) -> None:
    """Write the service's catalogue to one ZIP file, as `copyhound export` does for a local one."""
    from copyhound.catalogue.archive import export_catalogue
    from copyhound_workers.connecting import connected

    with connected() as service:
        say(f"wrote {archive}: {export_catalogue(service.catalogue, archive):,} exported")


@command.command("import")
@archive_argument
def import_(archive: Path) -> None:
    """Add an exported catalogue to the service's. The pictures are described here, not by the workers."""
    from copyhound.catalogue.archive import Archive
    from copyhound.cli.answers import show_answers
    from copyhound_workers.connecting import connected

    opened = Archive(archive)
    total = len(opened.contents.references)
    with connected() as service:
        show_answers(opened.import_into(service.catalogue), total, "importing", "imported")
