"""Centroids that sort fingerprints into the lists of a large index.

They ship with the weights and are not fitted to a catalogue, so every replica makes the same lists.
"""

import numpy as np

from copyhound.arrays import Floats, Integers
from copyhound.fingerprint.features import FINGERPRINT_SCALE, quantise

LISTS = 8192
DIMENSIONS = 96
ROUNDS = 5
PROJECTION_SCALE = 256
_LARGEST = 1300
"""A projected component. With int8 centroids, a score then stays below 2 ** 24."""
_BATCH = 64
_FEW = 8


class Partition:
    """Compares fingerprints with centroids along the directions that edits disturb least.

    All of it is in integers small enough for single precision to hold exactly, on any machine.
    """

    def __init__(self, centre: Integers, projection: Integers, centroids: Integers) -> None:
        self.centre, self.projection, self.centroids = centre, projection, centroids
        self._projection = projection.astype(np.float32) / PROJECTION_SCALE
        self._centroids = np.ascontiguousarray(centroids.T, np.float32)

    def __len__(self) -> int:
        return len(self.centroids)

    def _projected(self, fingerprints: Integers) -> Floats:
        projected = np.rint((fingerprints.astype(np.float32) - self.centre) @ self._projection)
        return np.asarray(projected.clip(-_LARGEST, _LARGEST))

    def assign(self, fingerprints: Integers) -> Integers:
        """Each fingerprint's nearest list."""
        lists = np.empty(len(fingerprints), np.uint16)
        for start in range(0, len(lists), _BATCH):
            batch = slice(start, start + _BATCH)
            lists[batch] = (self._projected(fingerprints[batch]) @ self._centroids).argmax(axis=1)
        return lists

    def rank(self, fingerprints: Integers, most: int) -> Integers:
        """Each fingerprint's nearest lists in order, starting with the one that `assign` gives."""
        projected = self._projected(fingerprints)
        # For a few rows, BLAS spends longer repacking the centroids than multiplying each row apart.
        scores = (projected[:, None] if len(projected) < _FEW else projected) @ self._centroids
        # One key holds the score and the number, which settles ties and sorts faster than argsort.
        keys = scores.reshape(len(projected), len(self)).astype(np.int64)
        keys *= -(1 << 16)
        keys |= np.arange(len(self))
        keys.partition(min(most, len(self)) - 1, axis=1)
        return np.sort(keys[:, :most], axis=1) & 0xFFFF

    @classmethod
    def fit(cls, fingerprints: Floats, directions: Floats, lists: int = LISTS, seed: int = 0) -> "Partition":
        """Spherical k-means around the fingerprints' mean, in the space that the directions' columns give."""
        mean, stored = fingerprints.mean(axis=0), quantise(fingerprints, FINGERPRINT_SCALE)
        points = _unit((fingerprints - mean) @ directions)
        centre, projection = quantise(mean, FINGERPRINT_SCALE), _filling_int8(directions)
        sums = np.random.default_rng(seed).permutation(points)[:lists]
        for _ in range(ROUNDS + 1):
            centroids = _unit(sums)
            partition = cls(centre, projection, _filling_int8(centroids))
            # The trace of the old centroid keeps one that attracts nothing where it is.
            sums = 1e-3 * centroids
            np.add.at(sums, partition.assign(stored), points)
        return partition


def _filling_int8(values: Floats) -> Integers:
    return quantise(values / np.abs(values).max(), 127)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))
