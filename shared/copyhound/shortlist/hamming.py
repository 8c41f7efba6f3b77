"""Nearest codes by Hamming distance: a flat scan, and an inverted file that reads only the nearest lists."""

from collections.abc import Callable
from typing import TypeAlias

import faiss
import numpy as np

from copyhound.arrays import Codes, Integers
from copyhound.fingerprint.features import Features
from copyhound.hashing import shipped_hasher, shipped_partition
from copyhound.shortlist.rows import Rows

NEIGHBOURS = 128
_FAR = np.iinfo(np.int32).max

Scan: TypeAlias = Callable[[int], tuple[Integers, Integers]]
"""Gives the distances and rows of each region's k nearest codes, dead or alive, ending in row -1 if short."""


def flat_scan(rows: Rows, codes: Codes) -> Scan:
    queries = np.ascontiguousarray(codes)

    def scan(count: int) -> tuple[Integers, Integers]:
        found = [(start, *faiss.knn_hamming(queries, piece, count)) for start, piece in rows.codes.pieces()]
        if len(found) == 1:
            return found[0][1], found[0][2]
        distances = np.hstack([distances for _, distances, _ in found])
        numbers = np.hstack([np.where(numbers < 0, -1, numbers + start) for start, _, numbers in found])
        order = distances.argsort(axis=1)[:, :count]
        return np.take_along_axis(distances, order, 1), np.take_along_axis(numbers, order, 1)

    return scan


class InvertedFile:
    """A second copy of the codes of the rows that have a list, grouped by list."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._partition = shipped_partition()
        self._sizes = np.zeros(len(self._partition), np.int64)
        bits = shipped_hasher().bits
        # FAISS's own quantiser stays empty: lists are chosen by fingerprint, which is surer than by code.
        self._index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(bits), bits, len(self._partition))
        self._index.is_trained = True
        for start, lists in rows.lists.pieces(1 << 18):
            self._insert(np.arange(start, start + len(lists)), lists)

    def _insert(self, numbers: Integers, lists: Integers) -> None:
        alive = self._rows.are_alive(numbers)
        numbers, lists = numbers[alive], lists[alive].astype(np.int64)
        codes = self._rows.codes.take(numbers)
        pointers = map(faiss.swig_ptr, (codes, numbers, lists))
        self._index.add_core(len(numbers), *pointers)  # type: ignore[attr-defined]
        self._sizes += np.bincount(lists, minlength=len(self._sizes))

    def file(self, most: int) -> None:
        """Give lists to the next rows that have none."""
        start = len(self._rows.lists)
        numbers = np.arange(start, min(start + most, len(self._rows)))
        if len(numbers):
            lists = self._partition.assign(self._rows.fingerprints.take(numbers))
            self._rows.lists.extend(lists)
            self._insert(numbers, lists)

    def forget(self, dead: range) -> None:
        filed = np.arange(dead.start, min(dead.stop, len(self._rows.lists)))
        np.subtract.at(self._sizes, self._rows.lists.take(filed), 1)

    def scan(self, features: Features, reach: int) -> Scan:
        """Reads each region's nearest lists until they add up to `reach` live codes."""
        self.file(len(self._rows))
        ranked = self._partition.rank(features.fingerprints)
        sizes = self._sizes[ranked]
        probed = sizes.cumsum(axis=1) - sizes < reach
        self._index.nprobe = width = int(probed.sum(axis=1).max())
        lists = np.where(probed[:, :width], ranked[:, :width], -1)
        queries = np.ascontiguousarray(features.codes)
        return lambda count: self._index.search_preassigned(queries, count, lists, None)


def nearest_rows(rows: Rows, scan: Scan) -> Integers:
    """The live rows that are nearer to some region than its 128th nearest, sorted, with repeats.

    Which of several tied codes a scan returns depends on their order, so ties at that distance are left out
    together. Where that would leave few, as when one picture is there many times, they are kept together.
    """
    faiss.omp_set_num_threads(1)
    count = NEIGHBOURS if rows.live_count == len(rows) else 3 * NEIGHBOURS // 2
    while True:
        distances, numbers = scan(count)
        live = (numbers >= 0) & rows.are_alive(numbers)
        cutoff = np.where(live & (live.cumsum(axis=1) == NEIGHBOURS), distances, _FAR).min(axis=1)[:, None]
        crowded = (live & (distances < cutoff)).sum(axis=1, keepdims=True) < NEIGHBOURS // 4
        farthest = cutoff - ~crowded
        if ((numbers[:, -1:] < 0) | (distances[:, -1:] > farthest)).all():
            return np.sort(numbers[live & (distances <= farthest)])
        count *= 4
