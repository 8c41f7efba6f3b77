"""The index's snapshots in the object store, which spare a new replica the whole catalogue.

A record names each model's latest snapshot. It lies in Redis with the log, so the two always agree,
after a restored backup too. No name is used twice, so a local copy that has the name is current.
"""

import shutil
import uuid
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import structlog

from copyhound.cache import cache_directory
from copyhound.catalogue import IndexFollower
from copyhound.catalogue.rights import Moment, Record, now
from copyhound.catalogue.store import ConflictError, Transaction
from copyhound.moderation import Reviser
from copyhound.shortlist import Index, SnapshotError
from copyhound.shortlist.index import FILE_NAME
from copyhound.weights import model_version
from copyhound_workers.objects import SNAPSHOTS
from copyhound_workers.service import Service
from copyhound_workers.status import replicas

TABLE = "snapshots"
_LONGEST_WAIT = timedelta(hours=1)
"""Few changes get a snapshot after this long."""

log = structlog.get_logger()


class Snapshot(Record):
    name: str
    sequence: int
    saved_at: Moment


class Snapshots:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._local = cache_directory() / "service" / f"{service.catalogue.identity}-{model_version()}"
        self._unusable: Snapshot | None = None

    def follower(self) -> IndexFollower:
        """At the latest snapshot, or empty without a usable one. Catching up makes it current."""
        follower = IndexFollower(self._service.matching_catalogue)
        if snapshot := self._latest()[1]:
            try:
                follower.index = self._load(snapshot)
                follower.sequence = follower.saved_sequence = follower.index.sequence
            except SnapshotError as error:
                log.warning("the snapshot is unusable; rebuilding the index", cause=str(error))
                self._unusable = snapshot
        return follower

    def save_when_due(self, follower: IndexFollower) -> None:
        text, latest = self._latest()
        if latest and latest != self._unusable:
            changes = follower.sequence - latest.sequence
            stale = changes > 0 and now() - latest.saved_at > _LONGEST_WAIT
            if not stale and changes < self._service.settings.snapshot_changes:
                return
        if follower.sequence and self._service.database.take_turn(
            f"snapshot:{model_version()}", self._service.settings.upkeep_seconds / 2
        ):
            self._save(follower, text, latest)

    def _latest(self) -> tuple[str | None, Snapshot | None]:
        (text,) = self._service.store.read(TABLE, [model_version()])
        return text, Snapshot.model_validate_json(text) if text else None

    def _load(self, snapshot: Snapshot) -> Index:
        folder = self._local / snapshot.name
        with suppress(SnapshotError):
            return Index.load(folder)
        self._service.objects.download(SNAPSHOTS + snapshot.name, folder / FILE_NAME)
        self._keep_only(folder)
        return Index.load(folder)

    def _save(self, follower: IndexFollower, text: str | None, previous: Snapshot | None) -> None:
        store, name = self._service.store, uuid.uuid4().hex
        follower.folder, follower.saved_sequence = self._local / name, 0
        follower.save()
        self._keep_only(follower.folder)
        self._service.objects.upload(SNAPSHOTS + name, follower.folder / FILE_NAME)
        snapshot = Snapshot(name=name, sequence=follower.saved_sequence, saved_at=now())
        address = (TABLE, model_version())
        try:
            store.commit(Transaction({address: text}, {address: snapshot.model_dump_json()}))
        except ConflictError:  # Another replica was faster.
            store.delete_blob(SNAPSHOTS + name)
            return
        log.info("snapshot saved", sequence=snapshot.sequence)
        if previous:
            store.delete_blob(SNAPSHOTS + previous.name)
            # Only below the older snapshot, which a replica may be loading at this moment.
            followers = (replica.sequence for replica in replicas(self._service))
            store.trim_log(min(previous.sequence, Reviser.position(store), *followers))

    def _keep_only(self, folder: Path) -> None:
        for other in self._local.glob("*"):
            if other != folder:
                shutil.rmtree(other, ignore_errors=True)
