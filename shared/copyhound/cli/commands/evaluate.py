"""`copyhound evaluate`: the papers' protocols, on the user's own photos."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from copyhound.cli import options
from copyhound.cli.steps import log_steps
from copyhound.cli.terminal import say

if TYPE_CHECKING:
    from copyhound.evaluation.report import Report
    from copyhound.methods import Method

BACKBONES = ("inception_v3.tv_in1k", "resnet50.a1_in1k", "mobilenetv2_100.ra_in1k")

photos_argument = click.argument("photos", nargs=-1, required=True, type=options.PATH)
out_option = click.option(
    "--out", required=True, type=options.PATH, metavar="FOLDER", help="Where report.md and the plots go."
)
method_option = click.option(
    "--method",
    "names",
    multiple=True,
    metavar="NAME",
    help="Run this method; `all` runs every variant too.  [default: the default forms]",
)


def _most_photos(default: int) -> Callable[[Any], Any]:
    return click.option(
        "--photos",
        "most",
        type=click.IntRange(2),
        default=default,
        show_default=True,
        help="Use the first N.",
    )


def _methods(names: Sequence[str]) -> "list[Method]":
    from copyhound.methods.registry import EVERY_FORM, METHODS, method_named

    return [method_named(name) for name in dict.fromkeys(EVERY_FORM if "all" in names else names or METHODS)]


@click.group()
def command() -> None:
    """Run a paper's protocol on your photos, and write tables and plots."""
    log_steps()


@command.result_callback()
def _show(report: "Report") -> None:
    click.echo("\n\n".join(part for part in report.parts if not part.startswith("![")).encode())
    say(f"wrote {report.path}")


@command.command("seven-edits")
@photos_argument
@out_option
@_most_photos(11)
@method_option
@click.option("--full-size", is_flag=True, help="Let no method reduce the pictures.")
def seven_edits(
    photos: Sequence[Path], out: Path, most: int, names: Sequence[str], full_size: bool
) -> "Report":
    """Seven mild edits of each photo but the last, against every photo."""
    from copyhound.evaluation.seven_edits import run
    from copyhound.photos import first_photos

    return run(first_photos(photos, most), _methods(names), out, full_size=full_size)


@command.command("forms")
@photos_argument
@out_option
@_most_photos(100)
@click.option(
    "--strangers",
    type=click.IntRange(0),
    default=100,
    show_default=True,
    help="Up to this many further photos stay unregistered, to count false matches.",
)
@click.option(
    "--backbone",
    "backbones",
    multiple=True,
    default=BACKBONES,
    show_default=True,
    metavar="NAME",
    help="A timm model. The first also runs every training set and learning rate.",
)
@click.option("--cnn/--no-cnn", default=True, help="Train the classifiers, which needs the `torch` extra.")
@click.option("--pipeline/--no-pipeline", default=True, help="Run the default pipeline.")
@options.jobs_option
def forms(
    photos: Sequence[Path],
    out: Path,
    most: int,
    strangers: int,
    backbones: Sequence[str],
    cnn: bool,
    pipeline: bool,
    jobs: int,
) -> "Report":
    """Name the photo behind each of its 44 forms, and five unseen edits."""
    from copyhound.evaluation.forty_four_forms import run
    from copyhound.methods.forms import SIDE
    from copyhound.photos import first_photos

    chosen = first_photos(photos, most + strangers, SIDE)
    return run(chosen[:most], chosen[most:], backbones if cnn else (), out, with_pipeline=pipeline, jobs=jobs)


@command.command()
@photos_argument
@out_option
@_most_photos(30)
@method_option
def geometry(photos: Sequence[Path], out: Path, most: int, names: Sequence[str]) -> "Report":
    """Turned, shifted and cropped copies, with PSNR and SSIM beside the methods."""
    from copyhound.evaluation.geometric_edits import run
    from copyhound.methods.forms import SIDE
    from copyhound.photos import first_photos

    return run(first_photos(photos, most, SIDE), _methods(names), out)


@command.command()
@click.argument("labels", type=options.PATH, metavar="PAIRS.csv")
@out_option
@method_option
@click.option("--encoding", metavar="NAME", help="The file's, if it is not Unicode, such as cp1252.")
@options.jobs_option
def pairs(labels: Path, out: Path, names: Sequence[str], encoding: str | None, jobs: int) -> "Report":
    """Precision, recall and a suggested threshold on your own labelled pairs.

    The file has the columns `reference`, `upload` and `copy` (yes or no). Paths are relative to it.
    """
    from copyhound.evaluation.labelled_pairs import read_pairs, run

    return run(read_pairs(labels, encoding), _methods(names), out, jobs)


@command.command()
@photos_argument
@out_option
@click.option("--queries", type=click.IntRange(1), default=10_000, show_default=True, help="Edited copies.")
def hashes(photos: Sequence[Path], out: Path, queries: int) -> "Report":
    """ILS against random projection, PCA and ITQ, at 32 to 256 bits."""
    from copyhound.evaluation.hash_comparison import compare_hashes
    from copyhound.evaluation.hashes import write_report

    out.mkdir(parents=True, exist_ok=True)
    return write_report(compare_hashes(photos, queries=queries), out)
