"""`copyhound train`: one subcommand for each file of weights."""

import os
import shutil
from pathlib import Path

import click

from copyhound.cli import options
from copyhound.cli.steps import log_steps
from copyhound.threads import use_one_thread

scratch_option = click.option("--from-scratch", is_flag=True, help="Do not start from ImageNet weights.")
UPLOADS = click.IntRange(200)
MINUTES = click.FloatRange(0, min_open=True)


@click.group()
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of weights.",
)
@click.pass_context
def command(context: click.Context, output: Path) -> None:
    """Train weights on any folders of photos.

    Each step builds on those before it: finder, fingerprint, hash, gate, score. The output folder
    starts as a copy of the shipped weights, and COPYHOUND_WEIGHTS puts it to use.
    """
    output.mkdir(parents=True, exist_ok=True)
    present = {path.name for path in output.iterdir()}
    if "hash.npz" in present:  # It may be for another fingerprint, and hold its own partition.
        present.add("partition.npz")
    for shipped in (Path(__file__).parents[2] / "weights").iterdir():
        if shipped.suffix in (".onnx", ".npz") and shipped.name not in present:
            shutil.copyfile(shipped, output / shipped.name)
    os.environ["COPYHOUND_WEIGHTS"] = str(output)
    context.obj = output
    log_steps()


@command.command()
@options.photos_argument
@click.option("--minutes", type=MINUTES, default=40, show_default=True)
@scratch_option
@click.pass_obj
def finder(output: Path, photos: tuple[Path, ...], minutes: float, from_scratch: bool) -> None:
    """The region finder. Run again, it resumes."""
    from copyhound.training.finder import train_finder

    train_finder(photos, minutes, output, pretrained=not from_scratch)


@command.command()
@options.photos_argument
@click.option("--minutes", type=MINUTES, default=70, show_default=True)
@scratch_option
@click.pass_obj
def fingerprint(output: Path, photos: tuple[Path, ...], minutes: float, from_scratch: bool) -> None:
    """The fingerprint. Run again, it resumes."""
    from copyhound.training.fingerprint import train_fingerprint

    train_fingerprint(photos, minutes, output, pretrained=not from_scratch)


@command.command("hash")
@options.photos_argument
@click.pass_obj
def hash_(output: Path, photos: tuple[Path, ...]) -> None:
    """The ILS hash and the index's partition."""
    from copyhound.hashing.training import train_hasher

    train_hasher(photos, output)


@command.command()
@options.photos_argument
@click.option("--uploads", type=UPLOADS, default=36_000, show_default=True, help="How many to make.")
@click.option("--minutes", type=MINUTES, default=10, show_default=True)
@click.pass_obj
def gate(output: Path, photos: tuple[Path, ...], uploads: int, minutes: float) -> None:
    """The first check of a candidate. Run again, it resumes."""
    use_one_thread()
    from copyhound.training.gate import train_gate

    train_gate(photos, uploads, minutes, output)


@command.command()
@options.photos_argument
@options.second_shots_option
@click.option("--uploads", type=UPLOADS, default=12_000, show_default=True, help="How many to make.")
@click.pass_obj
def score(output: Path, photos: tuple[Path, ...], second_shots: tuple[Path, ...], uploads: int) -> None:
    """The score, from photos that the networks never saw."""
    use_one_thread()
    from copyhound.training.score import train_score

    train_score(photos, second_shots, uploads, output)
