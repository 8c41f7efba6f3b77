"""Registers files: works out which, under what ids and rights, and describes them on all cores."""

import hashlib
import os
import unicodedata
from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from copyhound.catalogue.catalogue import Catalogue
from copyhound.catalogue.manifest import Entry
from copyhound.catalogue.references import Answer, Request
from copyhound.catalogue.rights import LONGEST_NAME, Rights, now
from copyhound.errors import CopyhoundError, FeaturelessError, UnreadableError
from copyhound.files import read_file
from copyhound.parallel import in_parallel
from copyhound.text import path_text


def as_id(text: str) -> str:
    """A path may be longer than an id. Its middle then gives way to a digest."""
    if len(text) <= LONGEST_NAME:
        return text
    kept = LONGEST_NAME // 3
    return f"{text[:kept]}#{hashlib.sha256(text.encode()).hexdigest()[:16]}#{text[-kept:]}"


def path_id(path: str | Path) -> str:
    """The id of a file that was given none. It is absolute, so equal names in two folders differ."""
    return as_id(path_text(os.path.abspath(path)))  # noqa: PTH100 - resolving would rename a link


def _name(path: Path) -> str:
    # macOS decomposes accents in file names, and spreadsheets do not.
    return unicodedata.normalize("NFC", path.name)


def entries(
    pictures: Sequence[Path],
    rights: Rights | None = None,
    rows: Sequence[Entry] = (),
    rows_folder: Path = Path(),
) -> list[Entry]:
    """A manifest's rows, and then the pictures that no row names. `rights` fill in what rows leave empty.

    A row's path is sought from the manifest's folder, then from the working folder, and then as the end
    of one of the pictures' paths.
    """
    rights = rights or Rights()
    by_name = defaultdict(list)
    for picture in pictures if rows else ():
        by_name[_name(picture)].append(picture)

    def locate(path: Path) -> Path:
        for place in (rows_folder / path, path):
            if os.path.lexists(place):
                return place
        ending = [picture for picture in by_name[_name(path)] if picture.match(str(path.parent / "*"))]
        if len(ending) > 1:
            raise CopyhoundError(f"the manifest's {path} may be {ending[0]} or {ending[1]}: give its folder")
        return ending[0] if ending else rows_folder / path

    def filled(own: Rights) -> Rights:
        return own.model_copy(update={f: v for f, v in rights if f in given and not getattr(own, f)})

    given = rights.model_fields_set
    listed = [replace(row, path=locate(row.path), rights=filled(row.rights)) for row in rows]
    named = {os.path.realpath(entry.path) for entry in listed}
    return listed + [
        Entry(path, None, rights) for path in pictures if not (named and os.path.realpath(path) in named)
    ]


def deposit_file(catalogue: Catalogue, path: Path, **kept: bool) -> str | CopyhoundError:
    """The picture's SHA-256, or why it is refused."""
    try:
        return catalogue.works.deposit(read_file(path), **kept)
    except (UnreadableError, FeaturelessError) as error:
        return error


def id_for(catalogue: Catalogue, entry: Entry, sha256: str) -> str:
    """The id that was given, or else one made of the path."""
    if entry.reference_id:
        return entry.reference_id
    # A camera reuses its paths with each card, and the earlier picture must stay registered.
    plain = path_id(entry.path)
    marked = as_id(f"{plain}#{sha256[:8]}")
    known = catalogue.references([plain, marked])
    name = marked if marked in known or (plain in known and known[plain].sha256 != sha256) else plain
    # A second holder's claim to one file is a conflict to settle, and no change of holder.
    holder, claimant = known[name].rights.holder if name in known else None, entry.rights.holder
    return as_id(f"{name}#{claimant}") if holder and claimant and holder != claimant else name


def enrol_entry(catalogue: Catalogue, entry: Entry, deposit: str | CopyhoundError, asked: datetime) -> Answer:
    """The answer to one entry, given what `deposit_file` made of its picture."""
    if isinstance(deposit, CopyhoundError):
        return catalogue.refuse(entry.reference_id or path_id(entry.path), str(deposit))
    request = Request(version=entry.version, requested_at=asked)
    return catalogue.enrol(id_for(catalogue, entry, deposit), deposit, entry.rights, request)


def register_all(
    catalogue: Catalogue, wanted: Sequence[Entry], *, jobs: int = 1, descriptors: bool = True
) -> Generator[Answer, None, None]:
    """Register each in turn. Run again after an interruption, it describes only what is left."""
    # A withdrawal made while this runs is later than every registration in it.
    started = now()
    task = partial(deposit_file, catalogue, descriptors=descriptors)
    with closing(in_parallel(task, [entry.path for entry in wanted], jobs)) as deposits:
        for entry, deposit in zip(wanted, deposits, strict=True):
            yield enrol_entry(catalogue, entry, deposit, started)
    catalogue.follower.refresh()
