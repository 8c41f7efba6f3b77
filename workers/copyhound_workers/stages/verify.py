"""The last stage: compares an upload with its candidates, and has the ledger publish the verdict."""

import hashlib
import time
from contextlib import suppress
from functools import cache

from copyhound import methods, pipeline
from copyhound.errors import CopyhoundError, UnreadableError
from copyhound.moderation import Checked, Reviser, StaleError
from copyhound.pictures import Picture, decode
from copyhound.verification.scoring import shipped_scorer
from copyhound.weights import model_version
from copyhound_workers import jobs, keys, metrics
from copyhound_workers.matching import compare
from copyhound_workers.objects import RefusedError
from copyhound_workers.outages import OUTAGES
from copyhound_workers.queue import Consumer, Entry
from copyhound_workers.service import Service
from copyhound_workers.stages import describing
from copyhound_workers.stages.stage import BATCH, Duty, Outcome, Stage, log, trace
from copyhound_workers.store import OutdatedShortlistError

_BEHIND_SECONDS = 2
"""Jobs that have waited this long are taken in batches."""


class _ReplacedError(Exception):
    """The bytes that were described are no longer there."""


class Verify(Stage):
    name = "verify"

    def __init__(self, service: Service, worker: str) -> None:
        super().__init__(service, worker)
        describing.warm_up(service)
        shipped_scorer()
        self._behind = False
        self._reviser: Reviser | None = None
        self._classifier = service.catalogue.classifier()

    def read(self, consumer: Consumer, seconds: float) -> list[Entry]:
        """A job can take a second, and would hold up its batch. With a backlog, no process is idle anyway."""
        entries = consumer.read(keys.INPUTS[self.name], BATCH if self._behind else 1, seconds)
        self._behind = bool(entries) and time.time() - entries[-1].time.timestamp() > _BEHIND_SECONDS
        return entries

    def duties(self) -> list[Duty]:
        settings = self.service.settings
        return [
            Duty(settings.lease_seconds / 3, self.elect_reviser),
            Duty(0.5, self.revise),
            Duty(settings.upkeep_seconds, self._look_for_classifier),
            Duty(settings.upkeep_seconds, lambda: self.service.ledger.expire() > 0),
        ]

    def _look_for_classifier(self) -> None:
        self._classifier = self.service.catalogue.classifier()

    def elect_reviser(self) -> None:
        """One process of them all holds the past uploads' index."""
        if not self.service.database.take_turn(
            keys.REVISER, self.service.settings.lease_seconds, self.worker
        ):
            self._reviser = None
        elif self._reviser is None:
            self._reviser = Reviser(self.service.ledger, self.service.fetch)

    def revise(self) -> bool:
        reviser = self._reviser
        return bool(reviser and reviser.step())

    def handle(self, entry: Entry) -> Outcome:
        job = jobs.read(entry)
        assert isinstance(job, jobs.Check)
        trace(job.upload)
        receipt = entry.receipt([candidate.reference_id for candidate in job.candidates], job.sequence)
        try:
            outcome = job.unreadable or self._check(entry, job)
            issued = self.service.ledger.issue(job.upload, outcome, cause=job.cause, receipt=receipt)
        except (OutdatedShortlistError, StaleError):
            log.info("a candidate changed; shortlisting again")
            return [jobs.send(keys.TO_INDEX, job, entry, jobs.features_of(entry))]
        except _ReplacedError:
            log.info("the object changed; describing again")
            return describing.send_to_index(self.service, entry, job)
        if issued is None:
            log.info("duplicate")
        else:
            log.info("issued", verdict=issued.verdict, revision=issued.revision)
            if job.cause == "upload":
                metrics.VERDICT_SECONDS.observe((issued.issued_at - job.upload.received_at).total_seconds())
        if job.descriptors:
            with suppress(*OUTAGES):  # The upkeep removes what is left.
                self.service.store.delete_blob(job.descriptors)
        return None

    def _check(self, entry: Entry, job: jobs.Check) -> Checked:
        features = jobs.features_of(entry)
        picture = cache(lambda: self._picture(job))
        if job.candidates and features.model != model_version():
            features = pipeline.upload_features(picture())
        upload = pipeline.Subject(
            features, lambda frame: picture().frames[frame], lambda: self._descriptors(job)
        )
        findings, pictures = compare(self.service, upload, job.candidates, self._classifier)
        return Checked(job.sha256, job.sequence, features, findings, upload.pixels, job.sampled, pictures)

    def _picture(self, job: jobs.Check) -> Picture:
        try:
            data, _ = self.service.objects.fetch(job.upload.bucket, job.upload.key, job.version_id)
        except (UnreadableError, RefusedError):
            raise _ReplacedError from None
        if hashlib.sha256(data).hexdigest() != job.sha256:
            raise _ReplacedError
        return decode(data)

    def _descriptors(self, job: jobs.Check) -> methods.Descriptors:
        """Whatever is missing or damaged here is computed, with the same result."""
        packed = self.service.store.read_blob(job.descriptors) if job.descriptors else None
        with suppress(CopyhoundError):
            return methods.unpack(packed) if packed else {}
        return {}
