"""Options that several commands share."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from copyhound.cli.terminal import Progress, say
from copyhound.errors import CopyhoundError
from copyhound.findings import REVIEW_SCORE, VIOLATION_SCORE
from copyhound.threads import cores

if TYPE_CHECKING:
    from copyhound.catalogue import Catalogue, Reference, Rights
    from copyhound.catalogue.manifest import Entry
    from copyhound.catalogue.spelling import DateOrder
    from copyhound.files import Found

_Decorator: TypeAlias = Callable[[Any], Any]


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # It is most often an unset variable, and would mean the working folder.
            raise CopyhoundError("a path is empty: write . for the working folder")
        return super().convert(value, param, ctx)


# Whether a path can be read is found out when it is read, so that one closed file does not stop a run.
PATH = _Path(path_type=Path, readable=False)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
SCORE = click.FloatRange(0, 1)


def _together(*decorators: _Decorator) -> _Decorator:
    return lambda command: reduce(
        lambda decorated, decorate: decorate(decorated), reversed(decorators), command
    )


def _score_option(verdict: str, default: float) -> _Decorator:
    return click.option(
        f"--{verdict}-score",
        type=SCORE,
        metavar="S",
        default=default,
        show_default=True,
        envvar=f"COPYHOUND_{verdict.upper()}_SCORE",
        help=f"The least score of a {verdict}.",
    )


def timeout_option(awaited: str, default: float) -> _Decorator:
    return click.option(
        "--timeout",
        type=click.FloatRange(0.01),
        default=default,
        show_default=True,
        metavar="SECONDS",
        help=f"How long to wait for each {awaited}.",
    )


results_format_option = click.option(
    "--format",
    "format_name",
    type=click.Choice(["table", "csv", "jsonl"]),
    default=lambda: "table" if sys.stdout.isatty() else "csv",
    help="[default: table on a terminal, csv elsewhere]",
)
uploader_option = click.option("--uploader", metavar="ACCOUNT", help="Whose uploads these are, for licences.")
photos_argument = click.argument("photos", nargs=-1, required=True, type=FOLDER)
second_shots_option = click.option(
    "--second-shots", multiple=True, type=FOLDER, help="Pairs of photographs of one scene, in name order."
)
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(1), metavar="N", default=cores, help="Cores to use.  [default: all]"
)
judging_options = _together(
    uploader_option,
    _score_option("review", REVIEW_SCORE),
    _score_option("violation", VIOLATION_SCORE),
)
rights_options = _together(
    click.option("--holder", metavar="NAME", help="Who holds the rights."),
    click.option("--title", metavar="TEXT", help="The work's title."),
    click.option(
        "--account", "holder_accounts", multiple=True, metavar="ACCOUNT", help="One of the holder's own."
    ),
    click.option(
        "--licence",
        "--license",
        "licences",
        multiple=True,
        metavar="TERMS",
        help="ACCOUNT [from DATE] [until DATE].",
    ),
    click.option("--published-at", metavar="DATE", help="When the work was first published."),
    click.option("--paused-until", metavar="DATE", help="Match nothing before this date."),
    click.option(
        "--shadow/--no-shadow", default=None, help="Count matches, and name the work in no verdict."
    ),
    click.option("--free/--no-free", default=None, help="Free content, which nobody can claim."),
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 01/02/2024."
    ),
)
registration_options = _together(
    click.argument("pictures", nargs=-1, type=PATH),
    click.option("--manifest", type=PATH, metavar="FILE.csv", help="Pictures with their ids and rights."),
    click.option("--encoding", metavar="NAME", help="The manifest's, if it is not Unicode, such as cp1252."),
    rights_options,
)


def given_rights(date_order: "DateOrder | None", **given: str | bool | tuple[str, ...] | None) -> "Rights":
    """The rights that `rights_options` set."""
    from copyhound.catalogue.spelling import parse_rights

    texts = {
        name: "\n".join(value) if isinstance(value, tuple) else str(value)
        for name, value in given.items()
        if value not in (None, ())
    }
    return parse_rights(texts, date_order)


def registration(
    pictures: Sequence[Path], manifest: Path | None, encoding: str | None, **rights: Any
) -> "list[Entry]":
    """What `registration_options` ask for."""
    from copyhound.catalogue.intake import entries
    from copyhound.catalogue.manifest import read_manifest

    if not pictures and not manifest:
        raise CopyhoundError("name the pictures to register, or a --manifest")
    rows = read_manifest(manifest, encoding, rights["date_order"]) if manifest else []
    files = pictures_among(pictures).pictures if pictures else []
    return entries(files, given_rights(**rights), rows, manifest.parent if manifest else Path())


def pictures_among(paths: Sequence[Path]) -> "Found":
    """At least one picture. What is passed over is reported."""
    from copyhound.files import find_pictures

    found = find_pictures(paths)
    if not found:
        raise CopyhoundError(
            f"no pictures in {', '.join(map(str, paths))}{found.summary and '; '}{found.summary}"
        )
    say(found.summary)
    return found


def up_to_date(catalogue: "Catalogue", jobs: int) -> "Catalogue":
    """The catalogue, once this model has described all of its pictures."""
    from copyhound.catalogue.upgrading import bring_up_to_date

    with Progress("describing references") as progress:
        bring_up_to_date(catalogue, jobs, progress)
    return catalogue


def named_references(catalogue: "Catalogue", names: Sequence[str]) -> "list[Reference]":
    """References by their ids, or by the paths that they were registered from. All must exist."""
    from copyhound.catalogue.intake import path_id
    from copyhound.text import path_text

    references = {}
    for name in names:
        reference = catalogue.get(path_text(name)) or catalogue.get(path_id(name))
        if reference is None:
            raise CopyhoundError(f"no reference has the id {name}: `copyhound list` shows the ids")
        references[reference.id] = reference
    return list(references.values())


def check_output_path(path: Path | None, suffixes: Sequence[str], inputs: Sequence[Path] = ()) -> None:
    """Fail before the work is done, and never let a slip of the hand overwrite an input."""
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise CopyhoundError(f"{path}: this file's name must end in {suffixes[0]}")
    if path.resolve() in [each.resolve() for each in inputs]:
        raise CopyhoundError(f"{path} is one of the pictures, and would be overwritten")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise CopyhoundError(f"{path} cannot be written: does its folder exist?")
