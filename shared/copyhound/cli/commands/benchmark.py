"""`copyhound benchmark`."""

from pathlib import Path

import click

from copyhound.cli import options
from copyhound.cli.steps import log_steps
from copyhound.errors import CopyhoundError
from copyhound.threads import use_one_thread


@click.command()
@options.photos_argument
@click.option(
    "--output", "-o", required=True, type=click.Path(path_type=Path), help="A new folder for the results."
)
@click.option("--uploads", type=click.IntRange(10), default=2000, show_default=True, help="How many to make.")
@click.option("--most-photos", type=click.IntRange(4), help="How many to take from each folder.")
@options.second_shots_option
@click.option(
    "--onnx", "models", multiple=True, type=click.Path(exists=True, path_type=Path), help="A further peer."
)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
def command(
    photos: tuple[Path, ...],
    output: Path,
    uploads: int,
    most_photos: int | None,
    second_shots: tuple[Path, ...],
    models: tuple[Path, ...],
    seed: int,
) -> None:
    """Measure copyhound beside pHash, PDQ and ONNX descriptors.

    A labelled set is made from PHOTOS. One folder that has a truth.csv is taken as such a set.
    """
    if output.exists() and any(output.iterdir()):
        raise CopyhoundError(f"{output} is not empty")
    use_one_thread()
    log_steps()
    from copyhound.benchmarking.labelled_set import LabelledSet, write_set
    from copyhound.benchmarking.run import run_benchmark
    from copyhound.training.trials import make_trials

    folder = photos[0]
    if photos[1:] or not (folder / "truth.csv").exists():
        folder = output / "set"
        write_set(make_trials(photos, second_shots, seed, most_photos), uploads, folder)
    click.echo(run_benchmark(LabelledSet.read(folder), models, output).read_text(encoding="utf-8"), nl=False)
