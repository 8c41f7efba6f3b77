"""What an index stores: a row for each part of each picture, under the picture's id."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from copyhound.arrays import Integers
from copyhound.fingerprint.features import Features
from copyhound.fingerprint.shapes import FINGERPRINT_LENGTH

SPILLS = 7
"""The further lists that hold a picture's first row. That is its whole view, which most copies match best."""


class Column:
    """A fixed array, which may be mapped from a snapshot, and the rows that were added since."""

    def __init__(self, base: Integers) -> None:
        self.base = base
        self._added = bytearray()
        self._row_bytes = base.itemsize * int(np.prod(base.shape[1:]))

    def __len__(self) -> int:
        return len(self.base) + len(self._added) // self._row_bytes

    def extend(self, rows: Integers) -> None:
        self._added += rows.astype(self.base.dtype, copy=False).tobytes()

    def rebase(self, base: Integers) -> None:
        """Take the first rows from this array from now on, and free those that were added."""
        del self._added[: base.nbytes - self.base.nbytes]
        self.base = base

    def _tail(self) -> Integers:
        return np.frombuffer(self._added, self.base.dtype).reshape(-1, *self.base.shape[1:])

    def pieces(self, most_rows: int | None = None) -> Iterator[tuple[int, Integers]]:
        """Each piece's first row and a view of it. The column cannot grow while a view is held."""
        for offset, part in ((0, self.base), (len(self.base), self._tail())):
            step = most_rows or max(len(part), 1)
            for start in range(0, len(part), step):
                yield offset + start, part[start : start + step]

    def take(self, rows: Integers) -> Integers:
        """A copy of these rows, which are in rising order."""
        if not self._added:
            return self.base.take(rows, axis=0)
        split = np.searchsorted(rows, len(self.base))
        parts = self.base.take(rows[:split], axis=0), self._tail().take(rows[split:] - len(self.base), axis=0)
        return np.concatenate(parts)


class Rows:
    """Each picture takes the next slot and the next rows. Removing it leaves them in place, dead."""

    def __init__(self, names: Sequence[str | None], arrays: Mapping[str, Integers]) -> None:
        self.names = list(names)
        """The id in each slot, or None in a dead one."""
        self.slots = {name: slot for slot, name in enumerate(names) if name is not None}
        self.codes = Column(arrays["codes"])
        self.fingerprints = Column(arrays["fingerprints"])
        self.lists = Column(arrays["lists"])
        """The list of each row, for as many of the first pictures as have been filed."""
        self.spills = Column(arrays["spills"])
        """For each of those pictures, the further lists of its first row."""
        self._starts = array("q", np.concatenate([[0], arrays["counts"].cumsum()]).astype(np.int64).tobytes())
        self._alive = bytearray(self._live_slots().repeat(arrays["counts"]).data)
        self.live_count = self._alive.count(1)

    @classmethod
    def empty(cls, code_bytes: int) -> "Rows":
        arrays: dict[str, Integers] = {
            "counts": np.empty(0, np.int32),
            "codes": np.empty((0, code_bytes), np.uint8),
            "fingerprints": np.empty((0, FINGERPRINT_LENGTH), np.int8),
            "lists": np.empty(0, np.uint16),
            "spills": np.empty((0, SPILLS), np.uint16),
        }
        return cls([], arrays)

    def __len__(self) -> int:
        return len(self._alive)

    def append(self, name: str, features: Features) -> None:
        self.slots[name] = len(self.names)
        self.names.append(name)
        self.codes.extend(features.codes)
        self.fingerprints.extend(features.fingerprints)
        self._alive += b"\1" * len(features)
        self._starts.append(len(self))
        self.live_count += len(features)

    def remove(self, name: str) -> None:
        slot = self.slots.pop(name)
        start, stop = self._starts[slot : slot + 2]
        self.names[slot] = None
        self._alive[start:stop] = bytes(stop - start)
        self.live_count -= stop - start

    def are_alive(self, rows: Integers | slice) -> Integers:
        return np.array(np.frombuffer(self._alive, bool)[rows])

    def slots_of(self, rows: Integers) -> Integers:
        return np.frombuffer(self._starts, np.int64).searchsorted(rows, side="right") - 1

    def bounds(self, slots: range) -> Integers:
        """Each slot's first row, and the end of the last."""
        return np.frombuffer(self._starts[slots.start : slots.stop + 1], np.int64)

    def counts(self) -> Integers:
        return np.diff(self._starts).astype(np.int32)

    def columns(self) -> dict[str, Column]:
        """With `counts`, what the constructor takes."""
        return {name: getattr(self, name) for name in ("codes", "fingerprints", "lists", "spills")}

    def _live_slots(self) -> Integers:
        return np.array([name is not None for name in self.names], bool)

    def compacted(self) -> "Rows":
        slots, rows = self._live_slots(), self.are_alive(slice(None))
        arrays = {
            name: column.take(np.flatnonzero((slots if column is self.spills else rows)[: len(column)]))
            for name, column in self.columns().items()
        }
        return Rows(list(compress(self.names, slots)), arrays | {"counts": self.counts()[slots]})
