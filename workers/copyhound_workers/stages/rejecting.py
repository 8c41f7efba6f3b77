"""Answers the events that cannot be carried out."""

from copyhound.catalogue import Answer
from copyhound.moderation import Unreadable, Upload
from copyhound_workers import events, jobs, keys, messages
from copyhound_workers.database import Append
from copyhound_workers.dead_letters import DeadLetter
from copyhound_workers.queue import Entry
from copyhound_workers.service import Service
from copyhound_workers.stages.stage import Outcome, log, trace, unreadable
from copyhound_workers.store import publication


def dead_letter(entry: Entry, reason: str, **about: str | None) -> Append:
    log.warning("dead letter", reason=reason)
    letter = DeadLetter(stream=entry.stream, entry_id=entry.id, reason=reason, **about)
    return letter.entry(entry.fields.get(b"event"))


def reject(service: Service, entry: Entry, reason: str, kind: str) -> Outcome:
    """A dead letter, and also an answer if the event says what it is about."""
    remains = messages.Remains.of(entry.fields.get(b"event"))
    if remains is None:
        return [dead_letter(entry, reason)]
    upload_id, reference_id = remains.data.upload_id, remains.data.reference_id
    appends = [dead_letter(entry, reason, upload_id=upload_id, reference_id=reference_id)]
    if upload_id and remains.type == events.NAMESPACE + messages.UploadCreated.kind:
        upload = Upload(
            upload_id=upload_id, bucket="", key="", uploaded_at=entry.time, received_at=entry.time
        )
        trace(upload)
        # A verdict that a sound event earned must not give way to a malformed repeat.
        if service.ledger.upload(upload_id) is None:
            appends.append(unreadable(entry, jobs.Check(upload=upload), Unreadable(kind, reason)))
    elif reference_id and entry.stream != keys.UPLOADS:
        request_id = None if remains.id is None else str(remains.id)
        answer = Answer(outcome="refused", reference_id=reference_id, request_id=request_id, reason=reason)
        appends.append(publication(answer.announcement()))
    return appends
