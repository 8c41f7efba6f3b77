"""`copyhound scan`."""

import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from copyhound.cli import options
from copyhound.cli.terminal import Progress, say, tally

if TYPE_CHECKING:
    from copyhound.catalogue.folder_cache import Mirror

MOST_REFUSALS_NAMED = 10


def _say_what_was_left_out(folder: "Mirror") -> None:
    say(folder.skipped and f"references: {folder.skipped}")
    for name, reason in list(folder.refusals.items())[:MOST_REFUSALS_NAMED]:
        say(f"not used as a reference: {folder.prefix}{name} ({reason})")
    if len(folder.refusals) > MOST_REFUSALS_NAMED:
        say(f"{len(folder.refusals):,} pictures in all are not used as references")


@click.command()
@click.argument("references", type=options.PATH)
@click.argument("uploads", nargs=-1, required=True, type=options.PATH)
@options.results_format_option
@click.option(
    "--report", type=options.PATH, metavar="FILE.html", help="Also write a page that shows each match."
)
@click.option(
    "--min-score", type=options.SCORE, metavar="S", help="List all candidates that score this much."
)
@click.option(
    "--fail-on",
    type=click.Choice(["violation", "review", "licensed", "unreadable"]),
    help="Exit with 1 on this verdict, a graver one, or an unreadable upload.",
)
@options.jobs_option
@options.judging_options
@click.option("--trial", is_flag=True, help="Cap every verdict at review.")
@click.option("--method", metavar="NAME", help="Detect with one published method alone.")
@click.option(
    "--descriptors",
    type=click.Choice(["lazy", "all"]),
    default="lazy",
    show_default=True,
    envvar="COPYHOUND_DESCRIPTORS",
    help="Run the published methods on matches only, or on every upload.",
)
def command(
    references: Path,
    uploads: tuple[Path, ...],
    format_name: str,
    report: Path | None,
    min_score: float | None,
    fail_on: str | None,
    uploader: str | None,
    review_score: float,
    violation_score: float,
    **settings: Any,
) -> None:
    """Check uploads against references.

    REFERENCES is a catalogue, a folder of pictures, or one picture. UPLOADS are pictures and folders.
    """
    from copyhound.reports.rows import FORMATS, listed
    from copyhound.scanning import Scanner
    from copyhound.verdicts import GRAVEST_FIRST, Thresholds

    options.check_output_path(report, (".html", ".htm"))
    thresholds = Thresholds(review_score, violation_score)
    files = options.pictures_among(uploads)
    with Progress("describing references") as progress:
        scanner = Scanner(
            references, thresholds=thresholds, weak=min_score is not None, progress=progress, **settings
        )
    if scanner.folder:
        _say_what_was_left_out(scanner.folder)
    if report:
        from copyhound.reports.page import Report

        page = Report(scanner)

    header, lines = FORMATS[format_name]
    counts, shadowed = Counter[str](dict.fromkeys(GRAVEST_FIRST, 0)), Counter[str]()
    with Progress("scanning") as progress, closing(scanner.check_files(files, uploader)) as results:
        progress.output(header)
        for done, result in enumerate(results, 1):
            progress.output(lines(result, listed(result, min_score)))
            progress(done, len(files))
            counts[result.verdict] += 1
            shadowed.update(result.shadowed)
            if report:
                page.add(result)

    say(tally(counts))
    for reference_id, count in shadowed.most_common():
        say(f"in shadow, {reference_id} matched {count:,} of the uploads")
    if report:
        page.write(report)
        say(f"wrote {report}")
    if fail_on:
        graver = () if fail_on == "unreadable" else GRAVEST_FIRST[: GRAVEST_FIRST.index(fail_on)]
        if any(counts[verdict] for verdict in (*graver, fail_on, "unreadable")):
            sys.exit(1)
