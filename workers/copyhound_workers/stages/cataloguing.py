"""Applies requests about references. One that needs a search for conflicts is finished by an index worker."""

import structlog

from copyhound.catalogue import Answer, Request
from copyhound.catalogue.claims import Shortlist
from copyhound.errors import FeaturelessError, UnreadableError
from copyhound.findings import Candidate
from copyhound.fingerprint.features import Features
from copyhound_workers import jobs, keys, messages
from copyhound_workers.objects import RefusedError
from copyhound_workers.queue import Entry
from copyhound_workers.service import Service
from copyhound_workers.stages import describing, ordering
from copyhound_workers.stages.stage import Outcome, log


class _NeedsIndexError(Exception):
    """Other holders exist, so a new claim has to be searched for."""


def _no_index(_: Features) -> list[Candidate]:
    raise _NeedsIndexError


def begin(service: Service, entry: Entry, event_id: str, message: messages.ReferenceMessage) -> Outcome:
    """Extract's part, which is all of it for most requests."""
    catalogue, database, reference_id = service.catalogue, service.database, message.reference_id
    structlog.contextvars.bind_contextvars(reference_id=reference_id)
    request = Request(
        version=message.version, requested_at=entry.time, request_id=event_id, receipt=entry.receipt()
    )
    if not isinstance(message, messages.WithRights):
        return _answered(catalogue.withdraw(reference_id, request))
    # An update for an unknown id may wait for a whole import, and must not make a registration wait too.
    known = catalogue.get(reference_id) is not None
    awaited = messages.WithRights if known else messages.ReferenceRegistered
    ordering.wait_for_predecessor(
        database, entry, lambda other: isinstance(ordering.request_about(reference_id, other), awaited)
    )
    sha256 = None
    if isinstance(message, messages.ReferenceRegistered):
        try:
            data, _ = describing.fetch(service, entry, message.bucket, message.key, message.version_id)
            sha256 = catalogue.works.deposit(data)
        except RefusedError as error:
            return _answered(catalogue.refuse(reference_id, f"bucket_not_allowed: {error}", request))
        except (UnreadableError, FeaturelessError) as error:
            return _answered(catalogue.refuse(reference_id, str(error), request))
    else:
        requested_at = ordering.time_of_update(database, entry, reference_id)
        request = request.model_copy(update={"requested_at": requested_at})
        # Its registration may be on its way. One that waits to be enrolled will be ahead of this job, but
        # format 1 put those among the uploads.
        if not known:
            ordering.wait_for_older(database, entry, (keys.REFERENCES, keys.BULK, keys.TO_INDEX))
    job = jobs.Enrolment(reference_id=reference_id, sha256=sha256, rights=message.rights, request=request)
    try:
        # While requests wait for the index, one of them may be about this reference.
        if not database.redis.xlen(database.key(keys.TO_ENROL)):
            return _apply(service, entry, job, _no_index)
    except _NeedsIndexError:
        pass
    return [jobs.send(keys.TO_ENROL, job, entry)]


def finish(service: Service, entry: Entry, job: jobs.Enrolment, shortlist: Shortlist) -> Outcome:
    """The index's part."""
    structlog.contextvars.bind_contextvars(reference_id=job.reference_id)

    def related(other: Entry) -> bool:
        earlier = jobs.read(other)
        return isinstance(earlier, jobs.Enrolment) and earlier.reference_id == job.reference_id

    ordering.wait_for_predecessor(service.database, entry, related)
    return _apply(service, entry, job, shortlist)


def _apply(service: Service, entry: Entry, job: jobs.Enrolment, shortlist: Shortlist) -> Outcome:
    catalogue, request = service.catalogue, job.request_in(entry)
    if job.sha256 is None:
        return _answered(catalogue.update(job.reference_id, job.rights, request, shortlist))
    return _answered(catalogue.enrol(job.reference_id, job.sha256, job.rights, request, shortlist))


def _answered(answer: Answer) -> Outcome:
    """The catalogue's transaction has acknowledged the entry."""
    log.info(answer.outcome, reason=answer.reason)
    return None
