"""What an index stores: a row for each part of each picture, under the picture's id."""

from array import array
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from copyhound.arrays import Integers
from copyhound.fingerprint.features import Features
from copyhound.fingerprint.shapes import FINGERPRINT_LENGTH
from copyhound.shortlist.column import Column

SPILLED_ROWS = (0, 0, 0, 1, 2, 3)
"""A picture's row goes into its next nearest list for each time that it is named here.

Most copies match the first, its whole view. A turned copy has no crop to match, only one of the next three.
"""


class Rows:
    """Each picture takes the next slot and the next rows. Removing it leaves them in place, dead."""

    def __init__(self, names: Sequence[str | None], counts: Integers, columns: Mapping[str, Column]) -> None:
        self.names = list(names)
        """The id in each slot, or None in a dead one."""
        self.slots = {name: slot for slot, name in enumerate(names) if name is not None}
        self.codes = columns["codes"]
        self.fingerprints = columns["fingerprints"]
        self.lists = columns["lists"]
        """The list of each row, for as many of the first pictures as have been filed."""
        self.spills = columns["spills"]
        """For each of those pictures, the further lists of its `SPILLED_ROWS`."""
        self._starts = array("q", np.concatenate([[0], counts.cumsum()]).astype(np.int64).tobytes())
        self._alive = bytearray(self._live_slots().repeat(counts).data)
        self.live_count = self._alive.count(1)

    @classmethod
    def empty(cls, code_bytes: int) -> "Rows":
        arrays: dict[str, Integers] = {
            "codes": np.empty((0, code_bytes), np.uint8),
            "fingerprints": np.empty((0, FINGERPRINT_LENGTH), np.int8),
            "lists": np.empty(0, np.uint16),
            "spills": np.empty((0, len(SPILLED_ROWS)), np.uint16),
        }
        return cls([], np.empty(0, np.int32), {name: Column(empty) for name, empty in arrays.items()})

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
        columns = {
            name: column.selection(slots if column is self.spills else rows)
            for name, column in self.columns().items()
        }
        return Rows(list(compress(self.names, slots)), self.counts()[slots], columns)
