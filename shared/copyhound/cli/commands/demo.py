"""`copyhound demo`."""

from pathlib import Path

import click

from copyhound.cli import options
from copyhound.cli.commands import scan


@click.command()
@click.argument("folder", type=options.PATH, default="copyhound-demo")
@click.pass_context
def command(context: click.Context, folder: Path) -> None:
    """Edit some sample photos, and find the copies.

    FOLDER gets the references, the uploads and report.html.
    """
    from copyhound.samples import write_samples

    references, uploads = write_samples(folder)
    context.invoke(
        scan.command,
        references=references,
        uploads=(uploads,),
        format_name="table",
        report=folder / "report.html",
    )
