"""Reads CSV files as spreadsheets save them: any usual delimiter, titles above the header, empty rows."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from copyhound.errors import CopyhoundError

MOST_BYTES = 200_000_000
TRUTH = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "x"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), False),
}
"""What a cell may say for yes and for no, in lower case."""
_HEADER_WITHIN = 20


class Table(NamedTuple):
    headings: list[str]
    rows: list[tuple[int, list[str]]]
    """Each row's line number, and its stripped cells: one for each heading."""


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the number of its last line."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise CopyhoundError(f"line {reader.line_num}: {error}") from None


def parse_table(text: str, column: str, normalise: Callable[[str], str] = str.lower) -> Table:
    """The header is the first line with a heading that normalises to `column`. It shows the delimiter."""
    lines = io.StringIO(text, newline="")
    for skipped, header in zip(range(_HEADER_WITHIN), lines, strict=False):
        delimiter = max(",;\t|", key=header.count)
        if column in (normalise(cell.strip(' "\r\n')) for cell in header.split(delimiter)):
            (_, headings), *rows = _rows("\n" * skipped + header + lines.read(), delimiter)
            break
    else:
        raise CopyhoundError(f"no header has a column named `{column}`")

    for line, cells in rows:
        if len(cells) > len(headings):
            raise CopyhoundError(f"line {line}: there are more cells than columns: is a delimiter unquoted?")
    full = [(line, cells + [""] * (len(headings) - len(cells))) for line, cells in rows if cells != headings]
    if not full:
        raise CopyhoundError("there is no row below the header")
    return Table(headings, full)


def _text(path: Path, encoding: str | None) -> str:
    with path.open("rb") as file:
        if path.stat().st_size > MOST_BYTES or len(data := file.read(MOST_BYTES + 1)) > MOST_BYTES:
            raise CopyhoundError(f"it has more than {MOST_BYTES:,} bytes: split it")
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise CopyhoundError('this is a workbook: save it as "CSV UTF-8"')
    try:
        return data.decode(encoding or json.detect_encoding(data)).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        advice = 'save it as "CSV UTF-8", or name its encoding, such as --encoding cp1252'
        raise CopyhoundError(f"line {line} is not {error.encoding}: {advice}") from None


def read_table(
    path: Path, column: str, normalise: Callable[[str], str] = str.lower, encoding: str | None = None
) -> Table:
    """Without an encoding, the file is UTF-8, or the UTF-16 that spreadsheets call Unicode text."""
    try:
        return parse_table(_text(path, encoding), column, normalise)
    except OSError as error:
        raise CopyhoundError(f"{path}: {error.strerror}") from None
    except (CopyhoundError, LookupError) as error:
        raise CopyhoundError(f"{path}: {error}") from None
