"""References' features on the local disk.

Nearly every upload has a few weak candidates, and fetching their features would cost more than checking
it. What a name holds never changes, so nothing here goes stale, and workers on one machine share it.
"""

import hashlib
import random
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

from copyhound_workers.database import Database
from copyhound_workers.objects import Objects
from copyhound_workers.store import RedisStore

_FOLDER_DIGITS = 3


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data, 1).to_bytes(4)


class FeatureCache:
    """Holds about `capacity` blobs. A full folder drops one at random, which needs no bookkeeping."""

    def __init__(self, folder: Path, capacity: int) -> None:
        self._folder = folder
        self._each = -(-capacity // 16**_FOLDER_DIGITS)

    def get(self, name: str) -> bytes | None:
        with suppress(OSError):
            stored = self._path(name).read_bytes()
            # Nothing is synced, so a power cut can leave a file short.
            return stored[4:] if stored[:4] == _checksum(stored[4:]) else None
        return None

    def put(self, name: str, data: bytes) -> None:
        path = self._path(name)
        with suppress(OSError):  # A full or read-only disk only makes it slower.
            if self._each:
                path.parent.mkdir(parents=True, exist_ok=True)
                others = list(path.parent.iterdir())
                for other in random.sample(others, max(len(others) + 1 - self._each, 0)):
                    other.unlink(missing_ok=True)
                partial = path.with_name(uuid.uuid4().hex)
                partial.write_bytes(_checksum(data) + data)
                partial.replace(path)

    def _path(self, name: str) -> Path:
        digest = hashlib.sha256(name.encode()).hexdigest()
        return self._folder / f"{digest[:_FOLDER_DIGITS]}/{digest[_FOLDER_DIGITS:]}"


class CachingStore(RedisStore):
    """For matching only. Registration takes stored features as proof that the original is stored too."""

    def __init__(self, database: Database, objects: Objects, cache: FeatureCache) -> None:
        super().__init__(database, objects)
        self._cache = cache

    def read_blob(self, name: str) -> bytes | None:
        if not name.startswith("features/"):
            return super().read_blob(name)
        data = self._cache.get(name)
        if data is None and (data := super().read_blob(name)) is not None:
            self._cache.put(name, data)
        return data
