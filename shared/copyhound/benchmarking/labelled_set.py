"""A folder with `references/`, `uploads/` and `truth.csv`."""

import csv
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from copyhound.errors import CopyhoundError
from copyhound.spreadsheet import read_table
from copyhound.training.trials import Trials

COLUMNS = ("upload", "reference", "group")


@dataclass(frozen=True)
class LabelledSet:
    folder: Path
    groups: dict[str, str]
    """Each upload's group, by its file name."""
    copies: set[tuple[str, str]]
    """The file names of each upload and a reference that it copies."""
    unjudged: set[tuple[str, str]]
    """Pairs that count neither way."""

    @property
    def references(self) -> list[Path]:
        return sorted((self.folder / "references").iterdir())

    def upload(self, name: str) -> Path:
        return self.folder / "uploads" / name

    @classmethod
    def read(cls, folder: Path) -> "LabelledSet":
        table = read_table(folder / "truth.csv", column="upload")
        if missing := set(COLUMNS) - set(table.headings):
            raise CopyhoundError(f"{folder / 'truth.csv'} has no column `{min(missing)}`")
        rows = [dict(zip(table.headings, map(str.strip, cells), strict=False)) for _, cells in table.rows]
        copies = {(row["upload"], row["reference"]) for row in rows if row["reference"]}
        if not copies:
            raise CopyhoundError(f"{folder / 'truth.csv'} names no copy")
        unjudged = {(row["upload"], row["unjudged"]) for row in rows if row.get("unjudged")}
        return cls(folder, {row["upload"]: row["group"] for row in rows}, copies, unjudged)


def _reference_name(number: int | None) -> str:
    return "" if number is None else f"r{number:05}.jpg"


def write_set(trials: Trials, uploads: int, folder: Path) -> None:
    for part in ("references", "uploads"):
        (folder / part).mkdir(parents=True)
    for number, pixels in enumerate(trials.references):
        Image.fromarray(pixels).save(folder / "references" / _reference_name(number), quality=92)
    with (folder / "truth.csv").open("w", newline="", encoding="utf-8") as file:
        truth = csv.writer(file)
        truth.writerow([*COLUMNS, "edits", "unjudged"])
        for number in range(uploads):
            trial, name = trials.upload(number), f"u{number:05}.jpg"
            (folder / "uploads" / name).write_bytes(trial.jpeg)
            copied, twin = _reference_name(trial.reference), _reference_name(trials.twin(trial))
            truth.writerow([name, copied, trial.group, "+".join(trial.edits), twin])
