"""The first stage: understands each event, and describes the picture that it names."""

import time

import structlog

from copyhound.catalogue import Answer, Request
from copyhound.errors import FeaturelessError, UnreadableError
from copyhound.findings import Candidate
from copyhound.fingerprint.features import Features
from copyhound.moderation import OutdatedError, UnknownError, Unreadable, Upload
from copyhound_workers import events, jobs, keys, messages
from copyhound_workers.database import Append
from copyhound_workers.dead_letters import DeadLetter
from copyhound_workers.events import MalformedError
from copyhound_workers.notifications import Notifications
from copyhound_workers.objects import RefusedError
from copyhound_workers.queue import Consumer, Entry, oldest_origin, position
from copyhound_workers.service import Service
from copyhound_workers.stages import describing
from copyhound_workers.stages.stage import BATCH, Duty, NotYetError, Outcome, Stage, log, trace, unreadable
from copyhound_workers.status import intake_paused

_LOOK_AT_MEMORY_SECONDS = 0.25
_BULK_SECONDS = 2.0
"""While uploads are waiting, an import moves by one reference in this time."""


class _NeedsIndexError(Exception):
    """Other holders exist, so a new reference has to be searched for."""


def _no_index(_: Features) -> list[Candidate]:
    raise _NeedsIndexError


class Extract(Stage):
    name = "extract"

    def __init__(self, service: Service, worker: str) -> None:
        super().__init__(service, worker)
        describing.warm_up(service)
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
        notifications, settings = Notifications(self.service), self.service.settings
        duties = [Duty(0, notifications.forward)]
        if settings.watch:
            duties.append(Duty(min(settings.reconcile_seconds, 10), notifications.reconcile_when_due))
        return duties

    def handle(self, entry: Entry) -> Outcome:
        text = entry.fields.get(b"event")
        if entry.stream == keys.UPLOADS and (appends := Notifications(self.service).unwrap(text)) is not None:
            return appends
        try:
            event, message = messages.parse(text, entry.stream)
        except MalformedError as error:
            return self._reject(entry, str(error), "not_found")
        if isinstance(message, messages.UploadMessage):
            structlog.contextvars.bind_contextvars(upload_id=message.upload_id)
            return self._about_upload(entry, message)
        assert isinstance(message, messages.ReferenceMessage)
        structlog.contextvars.bind_contextvars(reference_id=message.reference_id)
        request = Request(
            version=message.version, requested_at=entry.time, request_id=event.id, receipt=entry.receipt()
        )
        return self._about_reference(entry, message, request)

    def give_up(self, entry: Entry, reason: str) -> Outcome:
        try:
            _, message = messages.parse(entry.fields.get(b"event"), entry.stream)
        except MalformedError:
            message = None
        if isinstance(message, messages.UploadCreated):
            return self.crashed(entry, jobs.Check(upload=_upload(entry, message)), reason)
        return self._reject(entry, reason, "crashed")

    def _about_upload(self, entry: Entry, message: messages.UploadMessage) -> Outcome:
        ledger, objects = self.service.ledger, self.service.objects
        if isinstance(message, messages.UploadCreated):
            return self._describe(entry, jobs.Check(upload=_upload(entry, message)))
        upload = ledger.upload(message.upload_id)
        if isinstance(message, messages.UploadErased):
            if (
                upload
                and upload.received_at <= entry.time
                and objects.is_submitted(upload.bucket, upload.key)
            ):
                objects.delete(upload.key)
            ledger.erase(message.upload_id, entry.time, entry.receipt())
            log.info("erased")
            return None
        if isinstance(message, messages.ReviewDecided):
            try:
                issued = ledger.decide(**dict(message), receipt=entry.receipt())
            except (OutdatedError, UnknownError) as error:
                return [_dead_letter(entry, str(error), upload_id=message.upload_id)]
            log.info("decided", verdict=issued.verdict, revision=issued.revision)
            return None
        if upload is None:
            self._wait_for_older(entry, (keys.UPLOADS, keys.TO_INDEX, keys.TO_VERIFY))
            upload = ledger.upload(message.upload_id)
        if upload is None:
            return [
                _dead_letter(entry, "no verdict is on record for this upload", upload_id=message.upload_id)
            ]
        return self._describe(entry, jobs.Check(upload=upload, cause="recheck"))

    def _describe(self, entry: Entry, check: jobs.Check) -> Outcome:
        described = describing.describe(self.service, entry, check)
        if isinstance(described, Unreadable):
            return [unreadable(entry, check, described)]
        check, features = described
        log.info("described", regions=len(features))
        return [jobs.send(keys.TO_INDEX, check, entry, features)]

    def _about_reference(self, entry: Entry, message: messages.ReferenceMessage, request: Request) -> Outcome:
        catalogue, reference_id = self.service.catalogue, message.reference_id
        if isinstance(message, messages.ReferenceRegistered):
            return self._register(entry, message, request)
        if isinstance(message, messages.ReferenceUpdated):
            if catalogue.get(reference_id) is None:  # Its registration may be on its way.
                self._wait_for_older(entry, (keys.REFERENCES, keys.BULK, keys.TO_INDEX))
            answer = catalogue.update(reference_id, message.rights, request)
        else:
            answer = catalogue.withdraw(reference_id, request)
        log.info(answer.outcome, reason=answer.reason)
        return None

    def _register(self, entry: Entry, message: messages.ReferenceRegistered, request: Request) -> Outcome:
        catalogue, reference_id = self.service.catalogue, message.reference_id
        try:
            data, _ = describing.fetch(self.service, entry, message.bucket, message.key, message.version_id)
            sha256 = catalogue.works.deposit(data)
            answer = catalogue.enrol(reference_id, sha256, message.rights, request, _no_index)
        except RefusedError as error:
            answer = catalogue.refuse(reference_id, f"bucket_not_allowed: {error}", request)
        except (UnreadableError, FeaturelessError) as error:
            answer = catalogue.refuse(reference_id, str(error), request)
        except _NeedsIndexError:
            job = jobs.Enrolment(
                reference_id=reference_id, sha256=sha256, rights=message.rights, request=request
            )
            return [jobs.send(keys.TO_INDEX, job, entry)]
        log.info(answer.outcome, reason=answer.reason)
        return None

    def _wait_for_older(self, entry: Entry, streams: tuple[str, ...]) -> None:
        for stream in streams:
            oldest = oldest_origin(self.service.database, [stream])
            if oldest and _place_in_line(stream, oldest) < _place_in_line(entry.stream, entry.id):
                raise NotYetError("older events are still being worked on")

    def _reject(self, entry: Entry, reason: str, kind: str) -> Outcome:
        """A dead letter, and also an answer if the event says what it is about."""
        remains = messages.Remains.of(entry.fields.get(b"event"))
        if remains is None:
            return [_dead_letter(entry, reason)]
        upload_id, reference_id = remains.data.upload_id, remains.data.reference_id
        appends = [_dead_letter(entry, reason, upload_id=upload_id, reference_id=reference_id)]
        if upload_id and remains.type == events.NAMESPACE + messages.UploadCreated.kind:
            upload = Upload(
                upload_id=upload_id, bucket="", key="", uploaded_at=entry.time, received_at=entry.time
            )
            trace(upload)
            # A verdict that a sound event earned must not give way to a malformed repeat.
            if self.service.ledger.upload(upload_id) is None:
                appends.append(unreadable(entry, jobs.Check(upload=upload), Unreadable(kind, reason)))
        elif reference_id and entry.stream != keys.UPLOADS:
            request_id = None if remains.id is None else str(remains.id)
            answer = Answer(
                outcome="refused", reference_id=reference_id, request_id=request_id, reason=reason
            )
            data = answer.model_dump_json(exclude={"outcome"}, exclude_none=True)
            appends.append(Append(keys.CATALOGUE, {"event": events.wrap("reference.refused.v1", data)}))
        return appends


def _place_in_line(stream: str, entry_id: str) -> tuple[int, int, int]:
    """Each stream numbers a millisecond's entries for itself. In a tie, later stages and imports go first."""
    milliseconds, sequence = position(entry_id)
    return milliseconds, {keys.BULK: 1, keys.REFERENCES: 2, keys.UPLOADS: 2}.get(stream, 0), sequence


def _upload(entry: Entry, message: messages.UploadCreated) -> Upload:
    return Upload.model_validate(
        dict(message) | {"uploaded_at": message.uploaded_at or entry.time, "received_at": entry.time}
    )


def _dead_letter(entry: Entry, reason: str, **about: str | None) -> Append:
    log.warning("dead letter", reason=reason)
    letter = DeadLetter(stream=entry.stream, entry_id=entry.id, reason=reason, **about)
    return letter.entry(entry.fields.get(b"event"))
