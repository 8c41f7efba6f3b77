"""What verification reads of the references, on the local disk.

Every upload has weak candidates, and a request to the object store costs more than checking one. Blobs
are named by their picture's hash, so nothing here goes stale, and workers on one machine share it.
"""

import hashlib
import random
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

from copyhound.weights import model_version
from copyhound_workers.database import Database
from copyhound_workers.objects import Objects
from copyhound_workers.store import RedisStore

_KINDS = ("features", "previews", "descriptors")
_FOLDER_DIGITS = 3


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data, 1).to_bytes(4)


class BlobCache:
    """Holds about `capacity` blobs. A full folder drops one at random, which needs no bookkeeping."""

    def __init__(self, folder: Path, capacity: int) -> None:
        self._folder = folder
        self._each = -(-capacity // 16**_FOLDER_DIGITS)

    def get(self, name: str) -> bytes | None:
        # pathlib and a buffer would each cost more than the reading.
        with suppress(OSError), open(self._path(name), "rb", buffering=0) as file:  # noqa: PTH123
            checksum, data = file.read(4), file.readall()
            # Nothing is synced, so a power cut can leave a file short.
            return data if checksum == _checksum(data) else None
        return None

    def put(self, name: str, data: bytes) -> None:
        path = Path(self._path(name))
        with suppress(OSError):  # A full or read-only disk only makes it slower.
            if self._each:
                path.parent.mkdir(parents=True, exist_ok=True)
                others = list(path.parent.iterdir())
                for other in random.sample(others, max(len(others) + 1 - self._each, 0)):
                    other.unlink(missing_ok=True)
                partial = path.with_name(uuid.uuid4().hex)
                partial.write_bytes(_checksum(data) + data)
                partial.replace(path)

    def _path(self, name: str) -> str:
        # Another version may make another preview of the same picture.
        digest = hashlib.sha256(f"{model_version()} {name}".encode()).hexdigest()
        return f"{self._folder}/{digest[:_FOLDER_DIGITS]}/{digest[_FOLDER_DIGITS:]}"


class CachingStore(RedisStore):
    """For matching only. Registration takes stored features as proof that the original is stored too."""

    def __init__(self, database: Database, objects: Objects, folder: Path, references: int) -> None:
        super().__init__(database, objects)
        self._caches = {kind: BlobCache(folder / kind, references) for kind in _KINDS}

    def read_blob(self, name: str) -> bytes | None:
        cache = self.cache_of(name)
        data = cache.get(name) if cache else None
        if data is None and (data := super().read_blob(name)) is not None and cache:
            cache.put(name, data)
        return data

    def write_blob(self, name: str, data: bytes) -> None:
        """Matching fills in what a reference lacks."""
        super().write_blob(name, data)
        if cache := self.cache_of(name):
            cache.put(name, data)

    def cache_of(self, name: str) -> BlobCache | None:
        return self._caches.get(name.partition("/")[0])
