"""`copyhound register`."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from copyhound.cli import options


@click.command()
@click.argument("catalogue", type=options.PATH)
@options.registration_options
@click.option(
    "--descriptors",
    type=click.Choice(["all", "lazy"]),
    default="all",
    show_default=True,
    help="Run the published methods now, or when a match first needs them.",
)
@options.jobs_option
def command(catalogue: Path, descriptors: str, jobs: int, **wanted: Any) -> None:
    """Add pictures to a catalogue.

    CATALOGUE is a folder, which is made if need be. After an interruption, the same command goes on
    where it stopped.
    """
    from copyhound.catalogue import Catalogue
    from copyhound.catalogue.intake import register_all
    from copyhound.cli.answers import show_answers

    entries = options.registration(**wanted)
    opened = options.up_to_date(Catalogue.open(catalogue, create=True), jobs)
    with closing(register_all(opened, entries, jobs=jobs, descriptors=descriptors == "all")) as answers:
        show_answers(answers, len(entries), "registering", "registered")
