"""hash.npz: the hash and the partition that belong to one fingerprint network."""

from pathlib import Path
from typing import Any

import numpy as np

from copyhound.errors import CopyhoundError
from copyhound.hashing.hasher import Hasher
from copyhound.hashing.partition import Partition

FILE_NAME = "hash.npz"
FORMAT = 1


def save(path: Path, hasher: Hasher, partition: Partition) -> None:
    partial = path.with_suffix(".partial.npz")
    np.savez(
        partial,
        format=FORMAT,
        weights=hasher.weights.astype(np.float32),
        bias=hasher.bias.astype(np.float32),
        centre=partition.centre,
        centroids=partition.centroids,
    )
    partial.replace(path)


def _read(path: Path, *names: str) -> list[Any]:
    with np.load(path) as stored:
        if stored["format"] != FORMAT:
            raise CopyhoundError(f"{path} has format {stored['format']}, which needs a newer copyhound")
        return [stored[name] for name in names]


def load_hasher(path: Path) -> Hasher:
    # In single precision, the rounding of a sum depends on the batch often enough to flip a bit.
    return Hasher(*(array.astype(np.float64) for array in _read(path, "weights", "bias")))


def load_partition(path: Path) -> Partition:
    return Partition(*_read(path, "centre", "centroids"))
