"""Finds the pictures among files and folders, and reads them."""

import os
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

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


class Skipped(NamedTuple):
    path: Path
    reason: str


@dataclass(frozen=True)
class Found:
    """Pictures in the order of the paths given, sorted within each folder."""

    pictures: list[Path] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """One line such as `skipped 3: not a picture (2), system file (1)`, or nothing."""
        counts = Counter(entry.reason for entry in self.skipped).most_common()
        reasons = ", ".join(f"{reason} ({count})" for reason, count in counts)
        return reasons and f"skipped {len(self.skipped)}: {reasons}"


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


class _Walk:
    def __init__(self) -> None:
        self.found = Found()
        self.seen_folders: set[str] = set()
        self.seen_files: set[tuple[str, str]] = set()

    def is_new(self, real_folder: str, name: str) -> bool:
        known = len(self.seen_files)
        self.seen_files.add((real_folder, name))
        return len(self.seen_files) > known

    def visit(self, top: Path) -> None:
        pictures, real_top = [], top.resolve()
        waiting = deque([top])
        while waiting:
            folder = waiting.popleft()
            real = folder.resolve()
            if str(real) in self.seen_folders or real in real_top.parents:
                self.found.skipped.append(Skipped(folder, "folder reached twice"))
                continue
            self.seen_folders.add(str(real))
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError as error:
                if folder is top:
                    raise CopyhoundError(f"{top}: {error.strerror}") from error
                self.found.skipped.append(Skipped(folder, "folder that cannot be opened"))
                continue
            for entry in entries:
                path, is_link = folder / entry.name, entry.is_symlink()
                is_folder = os.access(path, os.F_OK) and entry.is_dir() if is_link else entry.is_dir()
                if reason := _reason_to_skip(entry, path, is_folder):
                    self.found.skipped.append(Skipped(path, reason))
                elif is_folder:
                    # Links go last, so that a folder is listed under its own name where it has one.
                    (waiting.append if is_link else waiting.appendleft)(path)
                elif self.is_new(str(real), entry.name):
                    pictures.append(path)
        self.found.pictures.extend(sorted(pictures, key=str))


def find_pictures(paths: Iterable[str | os.PathLike[str]]) -> Found:
    """Every file named, and whatever under the folders named has a picture's suffix or first bytes."""
    walk = _Walk()
    for path in map(Path, paths):
        try:
            path.stat()
        except OSError as error:
            raise CopyhoundError(f"{path}: {error.strerror}") from error
        if path.is_dir():
            walk.visit(path)
        elif walk.is_new(str(path.parent.resolve()), path.name):
            walk.found.pictures.append(path)
    return walk.found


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
