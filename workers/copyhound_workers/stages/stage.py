"""What the three stages have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, TypeAlias

import structlog

from copyhound.moderation import Unreadable, Upload
from copyhound_workers import jobs, keys
from copyhound_workers.database import Append
from copyhound_workers.dead_letters import DeadLetter
from copyhound_workers.messages import UploadRecheck
from copyhound_workers.queue import Consumer, Entry
from copyhound_workers.service import Service

BATCH = 16

Outcome: TypeAlias = Sequence[Append] | None
"""What to append as the entry is acknowledged, or None if a store transaction has acknowledged it."""

log = structlog.get_logger()


class NotYetError(Exception):
    """The entry waits for something that may still come, and is tried again later."""


class Duty(NamedTuple):
    """Background work of a worker process. It runs again at once if it returns True."""

    seconds: float
    run: Callable[[], bool | None]


class Stage(ABC):
    """Making one loads whatever it needs, so a stage that exists is ready."""

    name: ClassVar[keys.StageName]

    def __init__(self, service: Service, worker: str) -> None:
        self.service = service
        self.worker = worker

    @abstractmethod
    def handle(self, entry: Entry) -> Outcome: ...

    def admits(self) -> bool:
        """Whether to take new entries now."""
        return True

    def read(self, consumer: Consumer, seconds: float) -> list[Entry]:
        return consumer.read(keys.INPUTS[self.name], BATCH, seconds)

    def begin_batch(self) -> None:  # noqa: B027 - most stages have nothing to do
        """Runs after a batch is read. A failure here is not held against its entries."""

    def duties(self) -> list[Duty]:
        return []

    def give_up(self, entry: Entry, reason: str) -> Outcome:
        """Answer an entry that has failed too often, without touching its picture."""
        try:
            job = jobs.read(entry)
        except (KeyError, ValueError):
            return [DeadLetter(stream=entry.stream, entry_id=entry.id, reason=reason).entry(None)]
        if isinstance(job, jobs.Enrolment):
            self.service.catalogue.refuse(job.reference_id, f"crashed: {reason}", job.request_in(entry))
            return None
        return self.crashed(entry, job, reason)

    def crashed(self, entry: Entry, check: jobs.Check, reason: str) -> Outcome:
        """One `unreadable`, and one dead letter whose replay checks the upload again."""
        trace(check.upload)
        upload_id = check.upload.upload_id
        letter = DeadLetter(stream=keys.UPLOADS, entry_id=entry.origin, reason=reason, upload_id=upload_id)
        dead = letter.entry(UploadRecheck(upload_id=upload_id).event().encode())
        if check.unreadable:  # It was the publishing itself that failed.
            return [dead]
        return [dead, unreadable(entry, check, Unreadable("crashed", reason, check.sha256 or None))]


def unreadable(entry: Entry, check: jobs.Check, why: Unreadable) -> Append:
    """There is nothing to search for, so the job goes straight to the stage that publishes."""
    log.info("unreadable", reason=why.reason, detail=why.detail)
    return jobs.send(keys.TO_VERIFY, check.model_copy(update={"unreadable": why, "candidates": ()}), entry)


def trace(upload: Upload) -> None:
    structlog.contextvars.bind_contextvars(upload_id=upload.upload_id)
