"""Binary codes of fingerprints: iterated local search (ILS) hashing, and the hashes it is compared with."""

from functools import cache

from copyhound import weights
from copyhound.hashing import storage
from copyhound.hashing.hasher import Hasher
from copyhound.hashing.partition import Partition

__all__ = ["Hasher", "Partition", "shipped_hasher", "shipped_partition"]


@cache
def shipped_hasher() -> Hasher:
    return storage.load_hasher(weights.FOLDER)


@cache
def shipped_partition() -> Partition:
    return storage.load_partition(weights.FOLDER)
