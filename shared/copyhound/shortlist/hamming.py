"""The nearest codes by Hamming distance, whatever the order in which they are stored."""

from collections.abc import Callable
from typing import TypeAlias

import faiss
import numpy as np

from copyhound.arrays import Codes, Integers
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


def nearest_rows(rows: Rows, scan: Scan, sees_dead: bool) -> Integers:
    """The live rows that are nearer to some region than its last neighbour, sorted, with repeats.

    Which of several tied codes a scan returns depends on their order, so ties at that distance are left out
    together. Where that would leave few, as when one picture is there many times, they are kept together.
    """
    faiss.omp_set_num_threads(1)
    count = 3 * NEIGHBOURS // 2 if sees_dead else NEIGHBOURS
    while True:
        distances, numbers = scan(count)
        live = (numbers >= 0) & rows.are_alive(numbers)
        cutoff = np.where(live & (live.cumsum(axis=1) == NEIGHBOURS), distances, _FAR).min(axis=1)[:, None]
        crowded = (live & (distances < cutoff)).sum(axis=1, keepdims=True) < NEIGHBOURS // 4
        farthest = cutoff - ~crowded
        if ((numbers[:, -1:] < 0) | (distances[:, -1:] > farthest)).all():
            return np.sort(numbers[live & (distances <= farthest)])
        count *= 4
