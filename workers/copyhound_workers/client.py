"""Sends pictures and messages as a platform would, and reads the answers."""

import json
import uuid
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from pydantic import JsonValue

from copyhound.catalogue import Rights
from copyhound_workers import keys
from copyhound_workers.database import Database
from copyhound_workers.messages import Message, ReferenceRegistered, UploadCreated
from copyhound_workers.objects import INBOX
from copyhound_workers.service import Service


class Client:
    def __init__(self, service: Service) -> None:
        self._database = service.database
        self._objects = service.objects

    def send(self, message: Message, *, bulk: bool = False) -> str:
        """Returns the event's id."""
        event_id = str(uuid.uuid4())
        stream = keys.BULK if bulk else message.streams[0]
        self._database.redis.xadd(self._database.key(stream), {"event": message.event(event_id)})
        return event_id

    def submit(
        self,
        data: bytes,
        upload_id: str | None = None,
        uploader: str | None = None,
        uploaded_at: datetime | None = None,
        metadata: JsonValue = None,
    ) -> str:
        """Returns the upload's id."""
        name = uuid.uuid4().hex
        message = UploadCreated(
            upload_id=upload_id or name,
            bucket=self._objects.own,
            key=INBOX + name,
            uploader=uploader,
            uploaded_at=uploaded_at,
            metadata=metadata,
        )
        self._objects.write(message.key, data)
        self.send(message)
        return message.upload_id

    def register(
        self,
        data: bytes,
        reference_id: str,
        rights: Rights | None = None,
        version: int | None = None,
        *,
        bulk: bool = False,
    ) -> str:
        """Returns the `request_id` that the answer will name."""
        message = ReferenceRegistered(
            reference_id=reference_id,
            version=version,
            bucket=self._objects.own,
            key=INBOX + uuid.uuid4().hex,
            **(rights.model_dump(exclude_unset=True) if rights else {}),
        )
        self._objects.write(message.key, data)
        return self.send(message, bulk=bulk)

    def listen(self, stream: str) -> "Listener":
        """Hears what is published from now on."""
        newest = self._database.redis.xrevrange(self._database.key(stream), count=1)
        return Listener(self._database, stream, newest[0][0] if newest else b"0-0")


class Listener:
    """Reads a stream without a group, so it takes nothing from other readers and holds back no trimming."""

    def __init__(self, database: Database, stream: str, after: bytes = b"0-0") -> None:
        self._redis = database.redis
        self._key = database.key(stream)
        self._after = after

    def events(self, seconds: float = 0) -> Iterator[dict[str, Any]]:
        """Those that are new, waiting that long for the first."""
        block = round(seconds * 1000) or None
        while reply := self._redis.xread({self._key: self._after}, 1000, block):
            for self._after, fields in reply[0][1]:
                yield json.loads(fields[b"event"])
            block = None
