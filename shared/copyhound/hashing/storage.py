"""hash.npz and partition.npz, which belong to one fingerprint network.

They are two files because only the hash goes into stored features: a new partition just rebuilds the index.
"""

from pathlib import Path
from typing import Any

import numpy as np

from copyhound.errors import CopyhoundError
from copyhound.hashing.hasher import Hasher
from copyhound.hashing.partition import PROJECTION_SCALE, Partition
from copyhound.weights import HASH, PARTITION, partition_file

FORMAT = 3


def _write(path: Path, **arrays: Any) -> None:
    partial = path.with_suffix(".partial.npz")
    np.savez(partial, format=FORMAT, **arrays)
    partial.replace(path)


def save(folder: Path, hasher: Hasher, partition: Partition) -> None:
    _write(
        folder / PARTITION,
        centre=partition.centre,
        projection=partition.projection,
        centroids=partition.centroids,
    )
    _write(folder / HASH, weights=hasher.weights.astype(np.float32), bias=hasher.bias.astype(np.float32))


def _read(path: Path) -> dict[str, Any]:
    with np.load(path) as stored:
        if stored["format"] > FORMAT:
            raise CopyhoundError(f"{path} has format {stored['format']}, which needs a newer copyhound")
        return dict(stored)


def load_hasher(folder: Path) -> Hasher:
    stored = _read(folder / HASH)
    # In single precision, the rounding of a sum depends on the batch often enough to flip a bit.
    return Hasher(stored["weights"].astype(np.float64), stored["bias"].astype(np.float64))


def load_partition(folder: Path) -> Partition:
    stored = _read(partition_file(folder))
    if stored["format"] == 1:  # Its centroids are whole fingerprints.
        stored["projection"] = PROJECTION_SCALE * np.eye(len(stored["centre"]), dtype=np.int16)
    return Partition(stored["centre"], stored["projection"], stored["centroids"])
