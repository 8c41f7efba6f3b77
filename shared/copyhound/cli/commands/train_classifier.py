"""`copyhound train-classifier`."""

from pathlib import Path

import click

from copyhound.cli import options
from copyhound.cli.terminal import Progress, say


@click.command()
@click.argument("catalogue", type=options.PATH)
@click.option("--backbone", metavar="NAME", help="Any timm model.  [default: inception_v3.tv_in1k]")
@click.option(
    "--rate", type=click.FloatRange(0, 100, min_open=True), help="The learning rate.  [default: 0.01]"
)
def command(catalogue: Path, backbone: str | None, rate: float | None) -> None:
    """Train the `cnn` method on a catalogue's references."""
    from copyhound.catalogue import Catalogue

    opened = Catalogue.open(catalogue)
    from copyhound.training import classifier

    with Progress("describing 44 forms of each picture") as progress:
        fit = classifier.train_classifier(
            opened, backbone or classifier.DEFAULT_BACKBONE, rate or classifier.DEFAULT_RATE, progress
        )
    click.echo(
        f"trained on {len(fit.head.biases):,} pictures in {fit.steps:,} steps: "
        f"{fit.accuracy:.2%} of held-out forms named rightly, threshold {fit.head.threshold:.3g}"
    )
    if fit.accuracy < classifier.WANTED_ACCURACY:
        say("that is low: try --rate 1, or look for near-identical references")
