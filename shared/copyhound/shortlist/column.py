"""An array that grows, and keeps all but its newest rows in mapped files."""

import tempfile
from collections.abc import Iterator

import numpy as np

from copyhound.arrays import Integers
from copyhound.cache import cache_directory

MOST_IN_MEMORY = 64_000_000
"""Bytes. Without this limit, rebuilding an index would hold every fingerprint until the next snapshot."""


class Column:
    """Starts from an array, which may be mapped from a snapshot."""

    def __init__(self, base: Integers) -> None:
        self.dtype, self.row_shape = base.dtype, base.shape[1:]
        self._parts, self._added, self._length = [base], bytearray(), len(base)
        self._limit = MOST_IN_MEMORY

    def __len__(self) -> int:
        return self._length

    def extend(self, rows: Integers) -> None:
        self._added += rows.astype(self.dtype, copy=False).tobytes()
        self._length += len(rows)
        if len(self._added) > self._limit:
            self._move_to_disk()

    def _move_to_disk(self) -> None:
        try:
            cache_directory().mkdir(parents=True, exist_ok=True)
            # The folder for temporary files is often in memory itself.
            with tempfile.TemporaryFile(dir=cache_directory()) as file:
                file.write(self._added)
                file.flush()
                mapped = np.asarray(np.memmap(file, self.dtype, "r"))
        except OSError:  # A full or read-only disk only costs memory.
            self._limit *= 2
        else:
            self._parts.append(mapped.reshape(-1, *self.row_shape))
            self._added = bytearray()

    def rebase(self, base: Integers) -> list[Integers]:
        """Take the first rows from this array from now on. Returns the arrays that it replaces."""
        former, later = self._parts, self.take(np.arange(len(base), len(self)))
        self._parts, self._added = [base], bytearray(later.tobytes())
        return former

    def pieces(self, most_rows: int | None = None) -> Iterator[tuple[int, Integers]]:
        """Each piece's first row and a view of it. The column cannot grow while a view is held."""
        offset = 0
        for part in (*self._parts, np.frombuffer(self._added, self.dtype).reshape(-1, *self.row_shape)):
            step = most_rows or max(len(part), 1)
            for start in range(0, len(part), step):
                yield offset + start, part[start : start + step]
            offset += len(part)

    def take(self, rows: Integers) -> Integers:
        """A copy of these rows, which are in rising order."""
        taken, first = np.empty((len(rows), *self.row_shape), self.dtype), 0
        for start, piece in self.pieces():
            if (last := rows.searchsorted(start + len(piece))) > first:
                piece.take(rows[first:last] - start, axis=0, out=taken[first:last], mode="clip")
                first = int(last)
        return taken

    def selection(self, kept: Integers) -> "Column":
        """A new column, of the rows that are true in this mask."""
        column = Column(np.empty((0, *self.row_shape), self.dtype))
        for start, piece in self.pieces(1 << 14):
            column.extend(piece[kept[start : start + len(piece)]])
        return column
