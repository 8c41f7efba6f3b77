"""An inverted file: a second copy of the codes, in lists, of which a search reads only the nearest."""

import math

import faiss
import numpy as np

from copyhound.arrays import Codes, Integers
from copyhound.fingerprint.features import Features
from copyhound.hashing import shipped_partition
from copyhound.shortlist.hamming import Scan
from copyhound.shortlist.rows import SPILLED_ROWS, Rows

LIST_COST = 1000
"""Starting on a list takes as long as reading this many codes."""
FILING_BATCH = 48
_LOADING_BATCH = 1 << 13
_SPILL_RANKS = np.array([SPILLED_ROWS[: place + 1].count(row) for place, row in enumerate(SPILLED_ROWS)])


def reach_of_each(reach: int, regions: int) -> int:
    """Several regions share the effort, as each is a chance to find the work. None gets under a third."""
    return int(reach / min(math.sqrt(regions), 3))


def _spilled_rows(bounds: Integers) -> tuple[Integers, Integers]:
    """The row of each spill, counted from the first picture's; and which spills each picture has rows for."""
    present = np.diff(bounds)[:, None] > SPILLED_ROWS
    return (bounds[:-1, None] - bounds[0] + SPILLED_ROWS)[present], present


class InvertedFile:
    """Holds the live rows of the pictures that have been filed."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._partition = shipped_partition()
        self._sizes, self._room = np.zeros((2, len(self._partition)), np.int64)
        bits = 8 * rows.codes.row_shape[0]
        # FAISS's own quantiser stays empty: lists are chosen by fingerprint, which is surer than by code.
        self._index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(bits), bits, len(self._partition))
        self._index.is_trained = True
        self._lists = self._index.invlists

        filed = range(len(rows.spills))
        batches = [filed[start : start + _LOADING_BATCH] for start in filed[::_LOADING_BATCH]]
        self._make_room(sum((self._tally(self._entries(slots)[1]) for slots in batches), self._sizes))
        for slots in batches:
            self._insert(slots)

    def _entries(self, slots: range) -> tuple[Integers, Integers]:
        """The live rows of these filed pictures, in order and once for each of their lists; and the lists."""
        bounds = self._rows.bounds(slots)
        numbers, (spilled, present) = np.arange(bounds[0], bounds[-1]), _spilled_rows(bounds)
        spills = self._rows.spills.take(np.arange(slots.start, slots.stop))[present]
        lists = np.insert(self._rows.lists.take(numbers), spilled, spills)
        numbers = np.insert(numbers, spilled, numbers[spilled])
        alive = self._rows.are_alive(numbers)
        return numbers[alive], lists[alive].astype(np.int64)

    def _tally(self, lists: Integers) -> Integers:
        return np.bincount(lists, minlength=len(self._sizes))

    def _contents(self, number: int) -> tuple[Integers, Codes]:
        """Views of FAISS's own memory, for a list that is not empty."""
        size, width = int(self._sizes[number]), self._index.code_size
        codes = faiss.rev_swig_ptr(self._lists.get_codes(number), size * width).reshape(size, width)
        return faiss.rev_swig_ptr(self._lists.get_ids(number), size), codes

    def _make_room(self, sizes: Integers) -> None:
        """FAISS doubles a full list, which wastes a third of the memory. An empty one grows just as asked."""
        for number in np.flatnonzero(sizes > self._room).tolist():
            held = [part.copy() for part in self._contents(number)] if self._sizes[number] else []
            self._room[number] = room = int(sizes[number] + sizes[number] // 32 + 32)
            for size in (0, room, 0):
                self._lists.resize(number, size)
            if held:
                self._lists.add_entries(number, len(held[0]), *map(faiss.swig_ptr, held))

    def _insert(self, slots: range) -> None:
        numbers, lists = self._entries(slots)
        sizes, codes = self._sizes + self._tally(lists), self._rows.codes.take(numbers)
        self._make_room(sizes)
        pointers = map(faiss.swig_ptr, (codes, numbers, lists))
        self._index.add_core(len(numbers), *pointers)  # type: ignore[attr-defined]
        self._sizes = sizes

    def unfiled(self) -> range:
        return range(len(self._rows.spills), len(self._rows.names))

    def file_batch(self) -> None:
        """Give lists to the next pictures that have none."""
        slots = self.unfiled()[:FILING_BATCH]
        bounds = self._rows.bounds(slots)
        fingerprints = self._rows.fingerprints.take(np.arange(bounds[0], bounds[-1]))
        spilled, present = _spilled_rows(bounds)
        distinct, places = np.unique(spilled, return_inverse=True)
        ranked = self._partition.rank(fingerprints[distinct], 1 + _SPILL_RANKS.max())
        spills = np.zeros(present.shape, np.uint16)
        spills[present] = ranked[places, np.broadcast_to(_SPILL_RANKS, present.shape)[present]]
        self._rows.lists.extend(self._partition.assign(fingerprints))
        self._rows.spills.extend(spills)
        self._insert(slots)

    def forget(self, slot: int) -> None:
        """Take out a picture whose rows are about to die."""
        if slot in self.unfiled():
            return
        rows, lists = self._entries(range(slot, slot + 1))
        for row, number in zip(rows.tolist(), lists.tolist(), strict=True):
            numbers, codes = self._contents(number)
            place = (numbers == row).argmax()
            numbers[place], codes[place] = numbers[-1], codes[-1]
            self._sizes[number] -= 1
            self._lists.resize(number, len(numbers) - 1)

    def scan(self, features: Features, reach: int) -> Scan:
        """Reads each region's nearest lists until its share of the reach is spent."""
        while self.unfiled():
            self.file_batch()
        reach = reach_of_each(reach, len(features))
        ranked = self._partition.rank(features.fingerprints, reach // LIST_COST + 1)
        costs = self._sizes[ranked] + LIST_COST
        probed = costs.cumsum(axis=1) - costs < reach
        self._index.nprobe = width = int(probed.sum(axis=1).max())
        lists = np.where(probed[:, :width], ranked[:, :width], -1)
        queries = np.ascontiguousarray(features.codes)
        return lambda count: self._index.search_preassigned(queries, count, lists, None)
