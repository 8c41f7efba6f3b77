"""The first stage: understands each event, and describes the picture that it names."""

import time
from contextlib import suppress

import structlog

from copyhound.moderation import OutdatedError, UnknownError, Upload
from copyhound_workers import jobs, keys, messages
from copyhound_workers.events import MalformedError
from copyhound_workers.notifications import Notifications
from copyhound_workers.queue import Consumer, Entry
from copyhound_workers.service import Service
from copyhound_workers.stages import cataloguing, describing, ordering
from copyhound_workers.stages.rejecting import dead_letter, reject
from copyhound_workers.stages.stage import BATCH, Duty, Outcome, Stage, log
from copyhound_workers.status import intake_paused

_LOOK_AT_MEMORY_SECONDS = 0.25
_BULK_SECONDS = 2.0
"""While uploads are waiting, an import moves by one reference in this time."""


class Extract(Stage):
    name = "extract"

    def __init__(self, service: Service, worker: str) -> None:
        super().__init__(service, worker)
        describing.warm_up(service)
        self._notifications = Notifications(service)
        self._paused = False
        self._next_look = self._next_bulk = 0.0

    def admits(self) -> bool:
        if time.monotonic() >= self._next_look:
            was_paused, self._paused = self._paused, intake_paused(self.service)
            self._next_look = time.monotonic() + _LOOK_AT_MEMORY_SECONDS
            if self._paused != was_paused:
                log.warning("intake paused" if self._paused else "intake resumed")
        return not self._paused

    def read(self, consumer: Consumer, seconds: float) -> list[Entry]:
        """Single references and uploads take turns. An import gets the time that uploads leave."""
        live = (keys.REFERENCES, keys.UPLOADS)
        entries = consumer.read(live, 1) if time.monotonic() < self._next_bulk else []
        if not entries:
            entries = consumer.read((*live, keys.BULK), 1, seconds)
            self._next_bulk = time.monotonic() + _BULK_SECONDS
        if any(entry.stream == keys.UPLOADS for entry in entries):
            entries += consumer.read([keys.UPLOADS], BATCH - 1)
        return sorted(entries, key=lambda entry: keys.INPUTS[self.name].index(entry.stream))

    def duties(self) -> list[Duty]:
        notifications, settings = self._notifications, self.service.settings
        duties = [Duty(0, notifications.forward)]
        if settings.watch:
            duties.append(Duty(min(settings.reconcile_seconds, 10), notifications.reconcile_when_due))
        return duties

    def handle(self, entry: Entry) -> Outcome:
        text = entry.fields.get(b"event")
        if entry.stream == keys.UPLOADS and (appends := self._notifications.unwrap(text)) is not None:
            return appends
        try:
            event, message = messages.parse(text, entry.stream)
        except MalformedError as error:
            return reject(self.service, entry, str(error), "not_found")
        if isinstance(message, messages.ReferenceMessage):
            return cataloguing.begin(self.service, entry, event.id, message)
        assert isinstance(message, messages.UploadMessage)
        structlog.contextvars.bind_contextvars(upload_id=message.upload_id)
        match message:
            case messages.UploadCreated():
                return describing.send_to_index(self.service, entry, _check(entry, message))
            case messages.UploadErased():
                return self._erase(entry, message.upload_id)
            case messages.ReviewDecided():
                return self._decide(entry, message)
        return self._recheck(entry, message.upload_id)

    def give_up(self, entry: Entry, reason: str) -> Outcome:
        with suppress(MalformedError):
            _, message = messages.parse(entry.fields.get(b"event"), entry.stream)
            if isinstance(message, messages.UploadCreated):
                return self.crashed(entry, _check(entry, message), reason)
        return reject(self.service, entry, reason, "crashed")

    def _erase(self, entry: Entry, upload_id: str) -> Outcome:
        ledger, objects = self.service.ledger, self.service.objects
        upload = ledger.upload(upload_id)
        if upload and upload.received_at <= entry.time and objects.is_submitted(upload.bucket, upload.key):
            objects.delete(upload.key)
        ledger.erase(upload_id, entry.time, entry.receipt())
        log.info("erased")
        return None

    def _decide(self, entry: Entry, message: messages.ReviewDecided) -> Outcome:
        try:
            issued = self.service.ledger.decide(**dict(message), receipt=entry.receipt())
        except (OutdatedError, UnknownError) as error:
            return [dead_letter(entry, str(error), upload_id=message.upload_id)]
        log.info("decided", verdict=issued.verdict, revision=issued.revision)
        return None

    def _recheck(self, entry: Entry, upload_id: str) -> Outcome:
        service = self.service
        if service.ledger.upload(upload_id) is None:  # Its first verdict may be on its way.
            ordering.wait_for_older(service.database, entry, (keys.UPLOADS, keys.TO_INDEX, keys.TO_VERIFY))
        if upload := service.ledger.upload(upload_id):
            return describing.send_to_index(service, entry, jobs.Check(upload=upload, cause="recheck"))
        return [dead_letter(entry, "no verdict is on record for this upload", upload_id=upload_id)]


def _check(entry: Entry, message: messages.UploadCreated) -> jobs.Check:
    times = {"uploaded_at": message.uploaded_at or entry.time, "received_at": entry.time}
    return jobs.Check(upload=Upload.model_validate(dict(message) | times))
