"""Centroids that sort fingerprints into the lists of a large index.

They ship with the hash and are not fitted to a catalogue, so every replica makes the same lists.
"""

import numpy as np

from copyhound.arrays import Floats, Integers
from copyhound.fingerprint.features import FINGERPRINT_SCALE, quantise

LISTS = 4096
ROUNDS = 5
_BATCH = 256


class Partition:
    """Everything is int8, whose dot products single precision holds exactly, on any machine."""

    def __init__(self, centre: Integers, centroids: Integers) -> None:
        self.centre, self.centroids = centre, centroids
        self._directions = centroids.astype(np.float32)

    def __len__(self) -> int:
        return len(self.centroids)

    def _scores(self, fingerprints: Integers) -> Floats:
        return (fingerprints.astype(np.float32) - self.centre) @ self._directions.T

    def assign(self, fingerprints: Integers) -> Integers:
        lists = np.empty(len(fingerprints), np.uint16)
        for start in range(0, len(lists), _BATCH):
            lists[start : start + _BATCH] = self._scores(fingerprints[start : start + _BATCH]).argmax(axis=1)
        return lists

    def rank(self, fingerprints: Integers) -> Integers:
        """For each fingerprint every list, nearest first, starting with the one that `assign` gives."""
        # One key holds the score and the number, which settles ties and sorts faster than argsort.
        keys = (self._scores(fingerprints).astype(np.int64) * -(1 << 16)) | np.arange(len(self))
        keys.sort(axis=1)
        return keys & 0xFFFF

    @classmethod
    def fit(cls, fingerprints: Floats, lists: int = LISTS, seed: int = 0) -> "Partition":
        """Spherical k-means around the fingerprints' mean."""
        centre = fingerprints.mean(axis=0)
        points, stored = _unit(fingerprints - centre), quantise(fingerprints, FINGERPRINT_SCALE)
        sums = np.random.default_rng(seed).permutation(points)[:lists]
        for _ in range(ROUNDS + 1):
            centroids = _unit(sums)
            partition = cls(quantise(centre, FINGERPRINT_SCALE), quantise(centroids, FINGERPRINT_SCALE))
            # The trace of the old centroid keeps one that attracts nothing where it is.
            sums = 1e-3 * centroids
            np.add.at(sums, partition.assign(stored), points)
        return partition


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))
