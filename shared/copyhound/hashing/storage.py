"""hash.npz: the hash and the partition that belong to one fingerprint network."""

from pathlib import Path
from typing import Any

import numpy as np

from copyhound.errors import CopyhoundError
from copyhound.hashing.hasher import Hasher
from copyhound.hashing.partition import PROJECTION_SCALE, Partition

FILE_NAME = "hash.npz"
FORMAT = 2


def save(path: Path, hasher: Hasher, partition: Partition) -> None:
    partial = path.with_suffix(".partial.npz")
    np.savez(
        partial,
        format=FORMAT,
        weights=hasher.weights.astype(np.float32),
        bias=hasher.bias.astype(np.float32),
        centre=partition.centre,
        projection=partition.projection,
        centroids=partition.centroids,
    )
    partial.replace(path)


def _read(path: Path) -> dict[str, Any]:
    with np.load(path) as stored:
        if stored["format"] > FORMAT:
            raise CopyhoundError(f"{path} has format {stored['format']}, which needs a newer copyhound")
        return dict(stored)


def load_hasher(path: Path) -> Hasher:
    stored = _read(path)
    # In single precision, the rounding of a sum depends on the batch often enough to flip a bit.
    return Hasher(stored["weights"].astype(np.float64), stored["bias"].astype(np.float64))


def load_partition(path: Path) -> Partition:
    stored = _read(path)
    if stored["format"] == 1:  # Its centroids are whole fingerprints.
        stored["projection"] = PROJECTION_SCALE * np.eye(len(stored["centre"]), dtype=np.int16)
    return Partition(stored["centre"], stored["projection"], stored["centroids"])
