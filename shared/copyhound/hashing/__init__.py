"""Binary codes of fingerprints: iterated local search (ILS) hashing, and the hashes it is compared with."""

from functools import cache

from copyhound import weights
from copyhound.hashing.hasher import Hasher

__all__ = ["Hasher", "shipped_hasher"]


@cache
def shipped_hasher() -> Hasher:
    return Hasher.load(weights.FOLDER / "hash.npz")
