"""What an index stores: a row for each part of each picture, under the picture's id."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from copyhound.arrays import Integers
from copyhound.fingerprint.features import Features
from copyhound.fingerprint.shapes import FINGERPRINT_LENGTH

_PIECE = 1 << 16


class Column:
    """A fixed array, which may be mapped from a snapshot, and the rows that were added since."""

    def __init__(self, base: Integers) -> None:
        self._base = base
        self._added = bytearray()
        self._row_bytes = base.itemsize * int(np.prod(base.shape[1:]))

    def __len__(self) -> int:
        return len(self._base) + len(self._added) // self._row_bytes

    def extend(self, rows: Integers) -> None:
        self._added += rows.tobytes()

    def _tail(self) -> Integers:
        return np.frombuffer(self._added, self._base.dtype).reshape(-1, *self._base.shape[1:])

    def pieces(self, most_rows: int | None = None) -> Iterator[tuple[int, Integers]]:
        """Each piece's first row and a view of it. The column cannot grow while a view is held."""
        for offset, part in ((0, self._base), (len(self._base), self._tail())):
            step = most_rows or max(len(part), 1)
            for start in range(0, len(part), step):
                yield offset + start, part[start : start + step]

    def take(self, rows: Integers) -> Integers:
        """A copy of these rows, which are in rising order."""
        if not self._added:
            return self._base.take(rows, axis=0)
        split = np.searchsorted(rows, len(self._base))
        parts = (
            self._base.take(rows[:split], axis=0),
            self._tail().take(rows[split:] - len(self._base), axis=0),
        )
        return np.concatenate(parts)

    def where(self, wanted: Integers) -> Iterator[Integers]:
        """The wanted rows in pieces, of which there is at least one."""
        yield self._base[:0].copy()
        for start, piece in self.pieces(_PIECE):
            yield piece.compress(wanted[start : start + len(piece)], axis=0)


class Rows:
    """A picture's rows lie together. Removing it marks them dead, and `live_arrays` leaves them out."""

    def __init__(self, names: Sequence[str], arrays: Mapping[str, Integers]) -> None:
        self.names = list(names)
        self.slots = dict(zip(names, range(len(names)), strict=True))
        self.codes = Column(arrays["codes"])
        self.fingerprints = Column(arrays["fingerprints"])
        self.lists = Column(arrays["lists"])
        """The list of each row, for as many of the first rows as have been given one."""
        self.live_count = len(self.codes)
        self._starts = array("q", np.concatenate([[0], arrays["counts"].cumsum()]).astype(np.int64).tobytes())
        self._alive = bytearray(b"\1") * self.live_count

    @classmethod
    def empty(cls, code_bytes: int) -> "Rows":
        arrays: dict[str, Integers] = {
            "counts": np.empty(0, np.int32),
            "codes": np.empty((0, code_bytes), np.uint8),
            "fingerprints": np.empty((0, FINGERPRINT_LENGTH), np.int8),
            "lists": np.empty(0, np.uint16),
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

    def remove(self, name: str) -> range:
        """The rows that died."""
        slot = self.slots.pop(name)
        rows = range(self._starts[slot], self._starts[slot + 1])
        self._alive[rows.start : rows.stop] = bytes(len(rows))
        self.live_count -= len(rows)
        return rows

    def are_alive(self, rows: Integers | slice) -> Integers:
        return np.array(np.frombuffer(self._alive, bool)[rows])

    def slots_of(self, rows: Integers) -> Integers:
        return np.frombuffer(self._starts, np.int64).searchsorted(rows, side="right") - 1

    def live_arrays(self) -> tuple[list[str], dict[str, Iterator[Integers]]]:
        """What the constructor takes, with each array in pieces."""
        current = np.zeros(len(self.names), bool)
        current[list(self.slots.values())] = True
        alive = self.are_alive(slice(None))
        return list(compress(self.names, current)), {
            "counts": iter([np.diff(self._starts)[current].astype(np.int32)]),
            "codes": self.codes.where(alive),
            "fingerprints": self.fingerprints.where(alive),
            "lists": self.lists.where(alive),
        }

    def compacted(self) -> "Rows":
        names, arrays = self.live_arrays()
        return Rows(names, {name: np.concatenate(list(pieces)) for name, pieces in arrays.items()})
