"""The index of references' views, or of past uploads' regions."""

import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from copyhound.arrays import Floats, Integers
from copyhound.errors import CopyhoundError
from copyhound.findings import Candidate
from copyhound.fingerprint.features import FINGERPRINT_SCALE, Features
from copyhound.hashing import shipped_hasher
from copyhound.shortlist import snapshot
from copyhound.shortlist.column import Column
from copyhound.shortlist.hamming import flat_scan, nearest_rows
from copyhound.shortlist.inverted import FILING_BATCH, InvertedFile
from copyhound.shortlist.rows import Rows
from copyhound.weights import model_version, partition_version

FILE_NAME = "index.snapshot"
MOST_CANDIDATES = 32
REACH = 700_000
"""The effort of a search for one region, in codes. Up to twice as many, all of them are scanned."""
FLAT = sys.maxsize
"""The reach of an index that always scans every code."""
_SAVING_BATCH = 4096
_EXACT_BATCH = 512


class Index:
    """Pictures by id. What a search finds depends on the pictures held, never on how they got there.

    Threads may share one.
    """

    def __init__(self, reach: int = REACH, bits: int | None = None) -> None:
        """`bits` is the length of the codes, if they are not the shipped hash's."""
        self.model = model_version()
        self.sequence = 0
        """The number given when the index was last saved."""
        self.reach = reach
        self._lock, self._saving = threading.RLock(), threading.Lock()
        self._adopt(Rows.empty((bits or shipped_hasher().bits) // 8))

    def _adopt(self, rows: Rows) -> None:
        self._rows = rows
        self._inverted: InvertedFile | None = None
        if self._is_large():
            self._inverted_file()

    def _is_large(self) -> bool:
        return self._rows.live_count > 2 * self.reach

    def _inverted_file(self) -> InvertedFile:
        self._inverted = self._inverted or InvertedFile(self._rows)
        return self._inverted

    def __len__(self) -> int:
        return len(self._rows.slots)

    def __contains__(self, name: str) -> bool:
        return name in self._rows.slots

    def _check(self, features: Features) -> None:
        if features.model != self.model:
            raise CopyhoundError(f"features of model {features.model} do not fit an index of {self.model}")

    def add(self, name: str, features: Features) -> None:
        """Replaces what the id held."""
        self._check(features)
        with self._lock:
            self.remove(name)
            self._rows.append(name, features)
            # Lists are made from half the size that needs them, so that no search waits for them all.
            if len(self._rows) > self.reach and len(self._inverted_file().unfiled()) >= FILING_BATCH:
                self._inverted_file().file_batch()

    def remove(self, name: str) -> None:
        with self._lock:
            if name not in self:
                return
            if self._inverted:
                self._inverted.forget(self._rows.slots[name])
            self._rows.remove(name)
            if self._rows.live_count < len(self._rows) // 2:
                self._adopt(self._rows.compacted())

    def search(self, features: Features) -> list[Candidate]:
        """The ids with a code near one of these, by their exact cosine, best first and then by id."""
        self._check(features)
        with self._lock:
            if not len(features) or not self._rows.live_count:
                return []
            return self._rerank(features, self._neighbours(features))

    def _neighbours(self, features: Features) -> Integers:
        rows = self._rows
        if self._is_large():
            return nearest_rows(rows, self._inverted_file().scan(features, self.reach), sees_dead=False)
        return nearest_rows(rows, flat_scan(rows, features.codes), sees_dead=rows.live_count < len(rows))

    def _rerank(self, features: Features, rows: Integers) -> list[Candidate]:
        dots = _best_dots(features.fingerprints, self._rows.fingerprints.take(rows))
        return self._candidates(rows, dots, MOST_CANDIDATES)

    def search_all(self, features: Features, least_cosine: float) -> list[Candidate]:
        """Every id that reaches this cosine, by brute force over the fingerprints: no hash can lose one."""
        self._check(features)
        with self._lock:
            if not len(features) or not self._rows.live_count:
                return []
            pieces = self._rows.fingerprints.pieces(_EXACT_BATCH)
            dots = np.concatenate(
                [_best_dots(features.fingerprints, piece) for _, piece in pieces], dtype=float
            )
            rows = np.flatnonzero(dots / FINGERPRINT_SCALE**2 >= least_cosine)
            rows = rows[self._rows.are_alive(rows)]
            return self._candidates(rows, dots[rows], len(rows))

    def _candidates(self, rows: Integers, dots: Floats, most: int) -> list[Candidate]:
        owners = self._rows.slots_of(rows)
        firsts = np.flatnonzero(owners != np.concatenate([[-1], owners[:-1]]))
        slots = owners[firsts]
        cosines = np.maximum.reduceat(dots, firsts).astype(np.float64) / FINGERPRINT_SCALE**2
        if len(slots) > most:
            leading = cosines >= np.partition(cosines, -most)[-most]
            slots, cosines = slots[leading], cosines[leading]
        order = np.argsort(-cosines)
        names = [str(self._rows.names[slot]) for slot in slots[order].tolist()]
        ranked = sorted(zip((-cosines[order]).tolist(), names, strict=True))[:most]
        return [Candidate(name, -negated) for negated, name in ranked]

    def save(self, folder: Path, sequence: int) -> None:
        """Replace the folder's snapshot, and carry on from the mapped file, which frees the memory.

        It holds the index as it was at the start. Other threads may search and change the index meanwhile.
        """
        with self._saving:
            with self._lock:
                rows, columns = self._rows, self._rows.columns()
                facts = _made_with() | {"sequence": sequence, "names": list(rows.names)}
                alive = rows.are_alive(slice(None))
                arrays = {"counts": iter([rows.counts()])} | {
                    name: self._copied(column, len(column), None if column is rows.spills else alive)
                    for name, column in columns.items()
                }
            mapped = snapshot.write(folder / FILE_NAME, facts, arrays)
            with self._lock:
                former = [column.rebase(mapped[name]) for name, column in columns.items()]
                self.sequence = sequence
            # Letting go of a large file is slow, so it waits until the lock is free.
            former.clear()

    def _copied(self, column: Column, length: int, alive: Integers | None) -> Iterator[Integers]:
        """The first rows in one or more pieces, each taken under the lock. Dead rows are blanked."""
        for start in range(0, max(length, 1), _SAVING_BATCH):
            numbers = np.arange(start, min(start + _SAVING_BATCH, length))
            with self._lock:
                piece = column.take(numbers)
            if alive is not None:
                piece[~alive[numbers]] = 0
            yield piece

    @classmethod
    def load(cls, folder: Path, reach: int = REACH) -> "Index":
        """Raises SnapshotError unless the folder has a whole snapshot of this model."""
        facts, arrays = snapshot.read(folder / FILE_NAME)
        index = cls(reach)
        for part, version in _made_with().items():
            if facts[part] != version:
                raise snapshot.SnapshotError(f"the snapshot in {folder} was made with another {part}")
        index.sequence = facts["sequence"]
        counts = arrays.pop("counts")
        index._adopt(Rows(facts["names"], counts, {name: Column(array) for name, array in arrays.items()}))
        return index


def _made_with() -> dict[str, str]:
    return {"model": model_version(), "partition": partition_version()}


def _best_dots(queries: Integers, fingerprints: Integers) -> Floats:
    """Single precision holds a dot product of two int8 fingerprints exactly."""
    return np.asarray((queries.astype(np.float32) @ fingerprints.astype(np.float32).T).max(axis=0))
