"""`copyhound compare`."""

from pathlib import Path

import click

from copyhound.cli import options


@click.command()
@click.argument("reference", type=options.PATH)
@click.argument("upload", type=options.PATH)
@click.option("--format", "format_name", type=click.Choice(["table", "json"]), default="table")
@click.option(
    "--evidence", type=options.PATH, metavar="FILE.png", help="Draw both pictures with the shared region."
)
@click.option(
    "--method", "variants", multiple=True, metavar="NAME", help="Also run this variant of a method."
)
@click.option(
    "--draw",
    type=(str, options.PATH),
    multiple=True,
    metavar="METHOD FILE.png",
    help="Draw what a method sees in both pictures.",
)
@click.option(
    "--catalogue", type=options.PATH, help="Take REFERENCE as an id in this catalogue, with its rights."
)
@options.judging_options
def command(
    reference: Path,
    upload: Path,
    format_name: str,
    evidence: Path | None,
    variants: tuple[str, ...],
    draw: tuple[tuple[str, Path], ...],
    catalogue: Path | None,
    uploader: str | None,
    review_score: float,
    violation_score: float,
) -> None:
    """Compare two pictures by every method."""
    from copyhound.catalogue import Catalogue
    from copyhound.comparing import compare
    from copyhound.reports import comparison as formats
    from copyhound.verdicts import Thresholds

    for path in (evidence, *(path for _, path in draw)):
        options.check_output_path(path, (".png",), inputs=(reference, upload))
    opened = Catalogue.open(catalogue) if catalogue else None
    comparison = compare(
        reference if opened is None else options.named_references(opened, [str(reference)])[0].id,
        upload,
        catalogue=opened,
        uploader=uploader,
        thresholds=Thresholds(review_score, violation_score),
        variants=[*variants, *(name for name, _ in draw)],
    )
    click.echo(formats.as_json(comparison) if format_name == "json" else formats.as_table(comparison))
    if evidence:
        from copyhound.reports.evidence import draw_evidence

        draw_evidence(comparison).save(evidence)
    for name, path in draw:
        from copyhound.methods import drawing

        path.write_bytes(drawing.draw(name, comparison.reference_pixels, comparison.upload_pixels))
