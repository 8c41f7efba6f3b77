"""One process's connections, and the engine on top of them."""

from functools import cached_property

from copyhound.cache import cache_directory
from copyhound.catalogue import Catalogue
from copyhound.errors import UnreadableError
from copyhound.moderation import Ledger, Upload
from copyhound_workers.blob_cache import CachingStore
from copyhound_workers.database import Database
from copyhound_workers.objects import Objects, RefusedError
from copyhound_workers.outages import OUTAGES
from copyhound_workers.settings import Settings
from copyhound_workers.store import RedisStore


class Service:
    """Making one reaches no server. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.objects = Objects(settings)
        self.store = RedisStore(self.database, self.objects)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.store)

    @cached_property
    def matching_catalogue(self) -> Catalogue:
        """The same catalogue, read through the local cache."""
        folder = cache_directory() / "service"
        return Catalogue(CachingStore(self.database, self.objects, folder, self.settings.cached_references))

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.catalogue, self.settings.policy)

    def prepare(self) -> None:
        """Make the streams and the bucket, unless they exist."""
        self.database.prepare()
        self.objects.make_bucket(self.objects.own)

    def reachable(self) -> bool:
        try:
            return bool(self.database.redis.ping()) and self.objects.client.bucket_exists(
                bucket_name=self.objects.own
            )
        except OUTAGES:
            return False

    def fetch(self, upload: Upload) -> bytes | None:
        """An upload's bytes as they are now, or None if they cannot be had. An outage raises."""
        try:
            return self.objects.fetch(upload.bucket, upload.key, upload.version_id)[0]
        except (UnreadableError, RefusedError):
            return None
