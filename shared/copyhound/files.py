"""Finds the pictures among files and folders, and reads them."""

import os
import sqlite3
import weakref
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from stat import S_ISDIR

from copyhound.errors import CopyhoundError, UnreadableError
from copyhound.pictures import formats
from copyhound.pictures.limits import MOST_BYTES, check_bytes

SYSTEM_NAMES = frozenset(
    {
        ".ds_store",
        "thumbs.db",
        "desktop.ini",
        "__macosx",
        "@eadir",
        "$recycle.bin",
        "system volume information",
    }
)

CATALOGUE_FILE = "catalogue.sqlite"
"""Marks a catalogue's folder, whose stored originals and previews are not the user's pictures."""


_LISTS = """
CREATE TABLE pictures (turn, path, real UNIQUE, PRIMARY KEY (turn, path)) WITHOUT ROWID;
CREATE TABLE waiting (is_link, path, PRIMARY KEY (is_link, path)) WITHOUT ROWID;
CREATE TABLE visited (real PRIMARY KEY) WITHOUT ROWID;
BEGIN;
"""


def _looks_like_picture(path: Path) -> bool:
    if path.suffix.lower() in formats.SUFFIXES:
        return True
    try:
        with path.open("rb") as file:
            return formats.identify(file.read(formats.HEAD_BYTES)) is not None
    except OSError:
        # It may be one, so it must end as `unreadable` and not go unmentioned.
        return True


def _reason_to_skip(entry: os.DirEntry[str], path: Path, is_folder: bool) -> str | None:
    if entry.name.lower() in SYSTEM_NAMES or entry.name.startswith("._"):
        return "system file"
    if is_folder:
        if os.access(path / CATALOGUE_FILE, os.F_OK):
            return "catalogue"
        return "hidden folder" if entry.name.startswith(".") else None
    if entry.is_symlink() and not os.access(path, os.F_OK):
        return None if path.suffix.lower() in formats.SUFFIXES else "broken link"
    if not entry.is_file():
        return "not a regular file"
    return None if _looks_like_picture(path) else "not a picture"


class Found:
    """Pictures in the order of the paths given, sorted within each folder.

    The lists are in a temporary database, which spills to disk, so that millions take no more memory than
    a few thousand.
    """

    def __init__(self) -> None:
        self.skipped = Counter[str]()
        """How many files and folders were passed over, by the reason."""
        self._count = self._turn = 0
        self._lists = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._lists.executescript(_LISTS)
        weakref.finalize(self, self._lists.close)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Path]:
        for (path,) in self._lists.execute("SELECT path FROM pictures ORDER BY turn, path"):
            yield Path(os.fsdecode(path))

    @cached_property
    def pictures(self) -> list[Path]:
        return list(self)

    @property
    def summary(self) -> str:
        """One line such as `skipped 3: not a picture (2), system file (1)`, or nothing."""
        counts = sorted(self.skipped.items(), key=lambda entry: (-entry[1], entry[0]))
        reasons = ", ".join(f"{reason} ({count})" for reason, count in counts)
        return reasons and f"skipped {self.skipped.total()}: {reasons}"

    def _insert(self, table: str, *values: int | bytes) -> int:
        """1 if the row is new, and 0 if not."""
        marks = ", ".join("?" * len(values))
        return self._lists.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", values).rowcount

    def _add_file(self, path: Path, real_folder: Path) -> None:
        real = os.fsencode(f"{real_folder}/{path.name}")
        self._count += self._insert("pictures", self._turn, os.fsencode(path), real)

    def _next_folder(self) -> Path | None:
        # Links go last, so that a folder is listed under its own name where it has one.
        row = self._lists.execute("SELECT * FROM waiting ORDER BY is_link, path LIMIT 1").fetchone()
        if row is None:
            return None
        self._lists.execute("DELETE FROM waiting WHERE is_link = ? AND path = ?", row)
        return Path(os.fsdecode(row[1]))

    def _read_folder(self, folder: Path, above_top: Container[Path]) -> None:
        real = folder.resolve()
        if real in above_top or not self._insert("visited", os.fsencode(real)):
            self.skipped["folder reached twice"] += 1
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                path, is_link = folder / entry.name, entry.is_symlink()
                is_folder = os.access(path, os.F_OK) and entry.is_dir() if is_link else entry.is_dir()
                if reason := _reason_to_skip(entry, path, is_folder):
                    self.skipped[reason] += 1
                elif is_folder:
                    self._insert("waiting", is_link, os.fsencode(path))
                else:
                    self._add_file(path, real)

    def add(self, path: Path) -> None:
        """A file, or all that is under a folder."""
        self._turn += 1
        if not S_ISDIR(path.stat().st_mode):
            self._add_file(path, path.parent.resolve())
            return
        if os.access(path / CATALOGUE_FILE, os.F_OK):
            raise CopyhoundError(f"{path} is a catalogue, and not a folder of pictures")
        above = set(path.resolve().parents)
        self._read_folder(path, above)
        while folder := self._next_folder():
            try:
                self._read_folder(folder, above)
            except OSError:
                self.skipped["folder that cannot be opened"] += 1


def find_pictures(paths: Iterable[str | os.PathLike[str]]) -> Found:
    """Every file named, and whatever under the folders named has a picture's suffix or first bytes."""
    found = Found()
    for path in map(Path, paths):
        try:
            found.add(path)
        except OSError as error:
            raise CopyhoundError(f"{path}: {error.strerror}") from error
        except sqlite3.OperationalError as error:
            raise CopyhoundError(f"cannot list {path} in the folder for temporary files: {error}") from error
    return found


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A picture's bytes. A file that is gone, closed to us or too large is unreadable."""
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_bytes(size)
            # A pipe has no size. The one byte too many makes the decoder refuse an endless one.
            return file.read(size or MOST_BYTES + 1)
    except OSError as error:
        raise UnreadableError("not_found", f"cannot open the file: {error.strerror}") from error
