"""Turns what MinIO and S3 say about watched buckets into upload events, and finds what they never said."""

import hashlib
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import islice
from typing import Literal, NamedTuple
from urllib.parse import unquote_plus

import structlog
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from copyhound.catalogue.rights import Moment
from copyhound.moderation.keys import digest
from copyhound_workers import events, keys
from copyhound_workers.database import Append
from copyhound_workers.dead_letters import DeadLetter
from copyhound_workers.messages import UploadCreated
from copyhound_workers.service import Service
from copyhound_workers.status import intake_paused

_GRACE = timedelta(seconds=2)
"""A notification gets this long to arrive before reconciling stands in for it."""

log = structlog.get_logger()


class _Bucket(BaseModel):
    name: str


class _Object(BaseModel):
    key: str
    etag: str = Field("", alias="eTag")
    version_id: str | None = Field(None, alias="versionId")


class _Place(BaseModel):
    bucket: _Bucket
    object: _Object


class _Record(BaseModel):
    name: str = Field(alias="eventName")
    time: Moment = Field(alias="eventTime")
    s3: _Place


class _FromS3(BaseModel):
    records: list[_Record] = Field(alias="Records")


class _FromMinio(BaseModel):
    records: list[_Record] = Field(alias="Event")


class _S3Test(BaseModel):
    """What S3 sends when a notification is set up."""

    event: Literal["s3:TestEvent"] = Field(alias="Event")


_NOTIFICATION: TypeAdapter[_FromS3 | list[_FromMinio] | _S3Test] = TypeAdapter(
    _FromS3 | list[_FromMinio] | _S3Test
)
_CREATIONS = ("Put", "Post", "Copy", "CompleteMultipartUpload")


class _Arrival(NamedTuple):
    bucket: str
    key: str
    etag: str
    time: datetime
    version_id: str | None = None

    def event(self) -> Append:
        upload_id = f"{self.bucket}/{self.key}"
        if len(upload_id) > 1024:
            upload_id = f"{upload_id[:959]}#{hashlib.sha256(upload_id.encode()).hexdigest()}"
        message = UploadCreated(
            upload_id=upload_id,
            bucket=self.bucket,
            key=self.key,
            version_id=self.version_id,
            uploaded_at=self.time,
        )
        return Append(keys.UPLOADS, {"event": message.event()})


class Notifications:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._database = service.database
        self._settings = service.settings

    def forward(self) -> None:
        """Deal with the oldest notification in the list, waiting a second for one."""
        key = self._database.key(keys.NOTIFICATIONS)
        # Moving the head to the head waits for one, and leaves it in place until its events are written.
        text = self._database.redis.blmove(key, key, 1, "LEFT", "LEFT")
        if text is None:
            return
        try:
            arrivals = self._arrivals(text)
            self._announce(arrivals, [arrival.event() for arrival in arrivals], text)
        except ValidationError:
            letter = DeadLetter(stream=keys.UPLOADS, entry_id="", reason="not a bucket notification")
            self._announce([], [letter.entry(text)], text)

    def unwrap(self, text: bytes | None) -> list[Append] | None:
        """The upload events of a notification that was put into the stream; None for anything else."""
        if text is None or b'"specversion"' in text or b'"s3' not in text:
            return None
        try:
            return [arrival.event() for arrival in self._arrivals(text)]
        except ValidationError:
            return None

    def reconcile_when_due(self) -> None:
        if self._database.take_turn("reconcile", self._settings.reconcile_seconds):
            self.reconcile()

    def reconcile(self) -> int:
        """Announce recent objects that no notification did, and return their number."""
        now, missed = self._database.now(), 0
        oldest, newest = now - timedelta(hours=self._settings.reconcile_hours), now - _GRACE
        for bucket, prefix in self._settings.watched:
            recent = (
                _Arrival(bucket, *listed)
                for listed in self._service.objects.list(bucket, prefix)
                if oldest <= listed.modified <= newest
            )
            while (page := list(islice(recent, 500))) and not intake_paused(self._service):
                seen = self._database.redis.mget(self._seen_keys(page))
                unseen = [arrival for arrival, mark in zip(page, seen, strict=True) if mark is None]
                self._announce(unseen, [arrival.event() for arrival in unseen])
                missed += len(unseen)
        if missed:
            log.warning("reconciled objects that no notification announced", count=missed)
        return missed

    def _arrivals(self, text: bytes) -> list[_Arrival]:
        parsed = _NOTIFICATION.validate_json(events.without_mark(text))
        if isinstance(parsed, _S3Test):
            return []
        arrivals = (
            _Arrival(
                place.bucket.name,
                unquote_plus(place.object.key),
                place.object.etag,
                record.time,
                place.object.version_id,
            )
            for batch in (parsed if isinstance(parsed, list) else [parsed])
            for record in batch.records
            for place in [record.s3]
            if record.name.removeprefix("s3:").removeprefix("ObjectCreated:") in _CREATIONS
        )
        return [arrival for arrival in arrivals if self._watches(arrival)]

    def _watches(self, arrival: _Arrival) -> bool:
        is_folder = arrival.key.endswith("/")
        return not is_folder and any(
            arrival.bucket == bucket and arrival.key.startswith(prefix)
            for bucket, prefix in self._settings.watched
        )

    def _seen_keys(self, arrivals: Iterable[_Arrival]) -> list[str]:
        return [
            self._database.key.seen(digest(each.bucket, each.key, each.etag.strip('"'))) for each in arrivals
        ]

    def _announce(
        self, arrivals: list[_Arrival], append: list[Append], notification: bytes | None = None
    ) -> None:
        request = {
            "notification": False if notification is None else notification,
            "append": append,
            "seen": self._seen_keys(arrivals),
            "remember": round(2 * self._settings.reconcile_hours * 3_600_000),
        }
        self._database.step("announce", request)
