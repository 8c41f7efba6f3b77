"""`copyhound import`."""

from contextlib import closing
from pathlib import Path

import click

from copyhound.cli import options


@click.command()
@click.argument("catalogue", type=options.PATH)
@click.argument("archive", type=options.PATH)
@options.jobs_option
def command(catalogue: Path, archive: Path, jobs: int) -> None:
    """Add an exported catalogue to another.

    CATALOGUE is made if need be. ARCHIVE is what `export` wrote.
    """
    from copyhound.catalogue import Catalogue
    from copyhound.catalogue.archive import Archive
    from copyhound.cli.answers import show_answers

    opened = Archive(archive)
    total = len(opened.contents.references)
    target = options.up_to_date(Catalogue.open(catalogue, create=True), jobs)
    with closing(opened.import_into(target, jobs)) as answers:
        show_answers(answers, total, "importing", "imported")
