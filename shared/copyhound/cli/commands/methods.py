"""`copyhound methods`, and the recipes for the state that the methods ship with."""

from pathlib import Path

import click

from copyhound.cli import options
from copyhound.cli.steps import log_steps


@click.group(invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List the published methods and their thresholds."""
    if context.invoked_subcommand:
        return
    from copyhound.methods import METHODS, VARIANTS, cnn

    def show(name: str, copy_if: str, paper: object, summary: str) -> None:
        click.echo(f"{name:24}{copy_if:12}{paper or '-':<9}{summary}")

    for heading, group in (("IN EVERY MATCH", METHODS), ("ON REQUEST", VARIANTS)):
        show(heading, "COPY IF", "PAPER", "COMPARES")
        for method in group.values():
            rule = f"{'>=' if method.higher_is_closer else '<='} {method.threshold:g}"
            show(method.name, rule, method.paper_threshold, method.summary)
        if group is METHODS:
            show(cnn.NAME, ">= its own", None, f"{cnn.SUMMARY}, after `train-classifier`")
            click.echo()


@command.command("fit-vocabulary")
@click.argument("folder", type=options.PATH)
@click.option("--out", required=True, type=options.PATH, metavar="FILE.npz")
@click.option("--photos", type=click.IntRange(1), default=1200, show_default=True, help="Draw this many.")
def fit_vocabulary(folder: Path, out: Path, photos: int) -> None:
    """Fit the vocabulary tree of `visual-words` on a folder of photos."""
    from copyhound.methods import visual_words
    from copyhound.pipeline import PREVIEW_SIDE
    from copyhound.training.photos import load_photos

    options.check_output_path(out, (".npz",))
    visual_words.fit_vocabulary(load_photos(folder, PREVIEW_SIDE, photos)).save(out)


@command.command()
@click.argument("folder", type=options.PATH)
@click.option("--out", required=True, type=options.PATH, metavar="FILE.json")
@click.option("--photos", type=click.IntRange(2), default=30, show_default=True, help="Draw this many.")
def calibrate(folder: Path, out: Path, photos: int) -> None:
    """Choose each method's threshold, for the best F1 in the 7-edit protocol."""
    from copyhound.evaluation import seven_edits
    from copyhound.methods.registry import EVERY_FORM
    from copyhound.pipeline import PREVIEW_SIDE
    from copyhound.training.photos import load_photos

    options.check_output_path(out, (".json",))
    log_steps()
    seven_edits.calibrate(load_photos(folder, PREVIEW_SIDE, photos), EVERY_FORM.values(), out)
