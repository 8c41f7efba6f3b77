"""A catalogue that mirrors a folder of pictures, kept in the user's cache directory."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from copyhound.cache import cache_directory
from copyhound.catalogue.catalogue import FORMAT, WITHDRAWN, Catalogue
from copyhound.catalogue.intake import as_id, deposit_file
from copyhound.catalogue.references import Request
from copyhound.catalogue.sqlite import SqliteStore
from copyhound.catalogue.store import Transaction, records
from copyhound.errors import CopyhoundError, UnreadableError
from copyhound.files import find_pictures
from copyhound.parallel import OnProgress, in_parallel, unheard
from copyhound.text import path_text
from copyhound.weights import model_version

FILES = "files"
"""What each file's status was when it was described, by its path within the folder."""
REFUSALS = "refusals"


@dataclass(frozen=True)
class Mirror:
    catalogue: Catalogue
    prefix: str
    """Put before an id, it gives the file's path as the user would write it."""
    refusals: dict[str, str]
    skipped: str
    by_status: Mapping[str, list[tuple[str, Path]]]

    def ids_of(self, path: Path) -> Sequence[str]:
        """The ids that this very file has here, under whatever path or link it is reached."""
        alike = self.by_status.get(_status(path))
        return (
            [name for name, own in alike if os.path.realpath(own) == os.path.realpath(path)] if alike else ()
        )


def _status(path: Path) -> str:
    """The change time catches an edit that restores the size and the modification time."""
    try:
        status = path.stat()
    except OSError:
        return "gone"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def mirror(source: Path, jobs: int = 1, progress: OnProgress = unheard) -> Mirror:
    """Bring the cache of a folder, or of one picture, up to date: only new and changed files are read."""
    found = find_pictures([source])
    if not found:
        raise CopyhoundError(f"{source} is not a catalogue, and holds no pictures")
    root = source if source.is_dir() else source.parent
    depth = len(root.parts)
    files = {as_id(path_text(os.sep.join(path.parts[depth:]))): path for path in found}  # noqa: PTH118
    key = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:24]
    store = SqliteStore(cache_directory() / f"folders-{FORMAT}-{model_version()}" / key)
    catalogue = Catalogue(store)

    known = dict(records(store, FILES))
    statuses = {name: _status(path) for name, path in files.items()}
    stale = [name for name in files if known.get(name) != statuses[name]]
    gone = sorted(known.keys() - files.keys())
    replaced = {reference.sha256 for reference in catalogue.references(stale + gone).values()}

    def note(name: str, status: str | None, refusal: str | None = None) -> None:
        store.commit(Transaction(writes={(FILES, name): status, (REFUSALS, name): refusal}))

    # One version for all, so that changes apply in turn even if the clock is set back.
    in_turn = Request(version=0)
    for name in gone:
        catalogue.withdraw(name, in_turn)
        note(name, None)
    # Each name is noted before it is enrolled, or an interruption could leave a reference with no file.
    fresh_start = ((FILES, "unread"), (WITHDRAWN, None))
    store.commit(Transaction(writes={(table, name): value for name in stale for table, value in fresh_start}))
    task = partial(deposit_file, catalogue, descriptors=False, original=False)
    with closing(in_parallel(task, [files[name] for name in stale], jobs)) as deposits:
        for done, (name, deposit) in enumerate(zip(stale, deposits, strict=True), 1):
            if isinstance(deposit, str):
                catalogue.enrol(name, deposit, request=in_turn)
                note(name, statuses[name])
            else:
                catalogue.withdraw(name, in_turn)
                may_pass = isinstance(deposit, UnreadableError) and deposit.reason == "not_found"
                note(name, "unread" if may_pass else statuses[name], str(deposit))
            progress(done, len(stale))
    if replaced:
        for sha256 in replaced - {reference.sha256 for reference in catalogue}:
            catalogue.works.discard(sha256)

    prefix = path_text(root / "x").removesuffix("x")
    by_status = defaultdict(list)
    for name, path in files.items():
        by_status[statuses[name]].append((name, path))
    return Mirror(catalogue, prefix, dict(records(store, REFUSALS)), found.summary, by_status)
