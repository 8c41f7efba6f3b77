"""Reads a CSV file of pictures and their rights."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from copyhound.catalogue.rights import LONGEST_NAME, Rights
from copyhound.catalogue.spelling import DateOrder, parse_rights
from copyhound.errors import CopyhoundError
from copyhound.spreadsheet import read_table

_COLUMNS = {"path", "id", "version", *Rights.model_fields}
_SYNONYMS = {
    **dict.fromkeys(("file", "filename", "file_name", "file_path", "picture", "image", "photo"), "path"),
    **dict.fromkeys(("licence", "license", "licenses"), "licences"),
    **dict.fromkeys(("published", "publication_date"), "published_at"),
    **dict.fromkeys(("accounts", "holder_account"), "holder_accounts"),
    "reference_id": "id",
}


@dataclass(frozen=True)
class Entry:
    """A picture to register."""

    path: Path
    reference_id: str | None
    """None where the path is to serve as the id."""
    rights: Rights
    version: int | None = None


def _column(heading: str) -> str:
    name = re.sub(r"[\s_-]+", "_", heading.strip().lower())
    return _SYNONYMS.get(name, name)


def _entry(cells: Mapping[str, str], order: DateOrder | None) -> Entry:
    version = cells.get("version", "")
    if not cells["path"] or "\0" in cells["path"]:
        raise CopyhoundError("the path is empty or invalid")
    if len(cells.get("id", "")) > LONGEST_NAME:
        raise CopyhoundError(f"the id has more than {LONGEST_NAME} characters")
    if not re.fullmatch(r"(\d{1,18}(\.0*)?)?", version):
        raise CopyhoundError(f"version: {version!r} is not a whole number")
    return Entry(
        Path(cells["path"].replace("\\", "/")),
        cells.get("id") or None,
        parse_rights({name: text for name, text in cells.items() if name in Rights.model_fields}, order),
        int(version.partition(".")[0]) if version else None,
    )


def read_manifest(
    path: Path, encoding: str | None = None, date_order: DateOrder | None = None
) -> list[Entry]:
    """Every row, with its path as written. One bad row refuses the whole, so nothing is half applied."""
    headings, rows = read_table(path, "path", _column, encoding)
    columns = [_column(heading) for heading in headings]
    if repeated := sorted(name for name in _COLUMNS if columns.count(name) > 1):
        raise CopyhoundError(f"{path}: two columns give the {repeated[0]}")
    if unknown := [heading for heading in headings if heading and _column(heading) not in _COLUMNS]:
        logging.getLogger(__name__).warning("the manifest's columns %r are ignored", unknown)

    entries: dict[str | Path, Entry] = {}
    for line, cells in rows:
        try:
            entry = _entry(dict(zip(columns, cells, strict=True)), date_order)
            name = entry.reference_id or entry.path
            if entries.setdefault(name, entry) != entry:
                raise CopyhoundError(f"an earlier row says something else about {str(name)!r}")
        except CopyhoundError as error:
            raise CopyhoundError(f"{path}: line {line}: {error}") from None
    return list(entries.values())
