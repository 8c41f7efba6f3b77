"""Finds a new reference's copies among past uploads, and has their verdicts revised."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

from copyhound import pipeline
from copyhound.arrays import Pixels
from copyhound.catalogue import Reference
from copyhound.errors import FeaturelessError, UnreadableError
from copyhound.findings import Candidate
from copyhound.fingerprint.features import Features
from copyhound.moderation.errors import StaleError
from copyhound.moderation.ledger import Ledger
from copyhound.moderation.records import Checked, Standing, Upload
from copyhound.pictures import Picture, decode
from copyhound.shortlist import Index
from copyhound.verification.verify import LEAST_COSINE

Fetch = Callable[[Upload], bytes | None]
"""Gives an upload's bytes, or None if they are gone. It raises during an outage."""

LEAST_PATIENCE = 64
UPLOADS_PER_PATIENCE = 5000


def patience(uploads: int) -> int:
    """How many look-alikes in a row end a search. Their number ahead of a faint copy grows with the past."""
    return max(LEAST_PATIENCE, uploads // UPLOADS_PER_PATIENCE)


class Hindsight:
    def __init__(self, ledger: Ledger, fetch: Fetch) -> None:
        self._ledger = ledger
        self._fetch = fetch

    def search(self, index: Index, reference: Reference, arrived: int) -> None:
        """Verify the nearest uploads first. Those checked at `arrived` or later have met the reference."""
        try:
            subject = self._ledger.catalogue.works.subject(reference.sha256)
        except FeaturelessError:  # To a new model. The index leaves it out as well.
            return
        misses = 0
        look_alikes: set[str | None] = set()
        for upload_id, cosine in index.search_all(subject.features, LEAST_COSINE):
            standing = self._ledger.standing(upload_id)
            # One look-alike that was posted a thousand times must not use up the patience.
            if standing is None or standing.sequence >= arrived or standing.sha256 in look_alikes:
                continue
            pair = standing.pairs.get(reference.id)
            if pair and pair.reference_sha256 == reference.sha256:
                misses = 0
            elif picture := self._picture(standing):
                if self._accuse(standing, picture, reference, subject, cosine):
                    misses = 0
                else:
                    misses += 1
                    look_alikes.add(standing.sha256)
            if misses >= patience(len(index)):
                return

    def features(self, upload_id: str) -> Features | None:
        """By the running model, from the upload's bytes."""
        picture = self._picture(self._ledger.standing(upload_id))
        return pipeline.upload_features(picture) if picture else None

    def frame(self, upload_id: str, number: int) -> Pixels | None:
        picture = self._picture(self._ledger.standing(upload_id))
        return picture.frames.get(number) if picture else None

    def _accuse(
        self,
        standing: Standing,
        picture: Picture,
        reference: Reference,
        work: pipeline.Subject,
        cosine: float,
    ) -> bool:
        """Whether the upload is a likely copy."""
        upload = pipeline.upload_subject(picture)
        findings = pipeline.verify(upload, [Candidate(reference.id, cosine)], lambda _: work)
        if not any(finding.score >= self._ledger.policy.review_score for finding in findings):
            return False
        verified = {reference.id: reference.sha256}
        found = Checked(str(standing.sha256), standing.sequence, upload.features, findings, verified=verified)
        with suppress(StaleError):  # The reference's new picture is further on in the log.
            self._ledger.revise(standing.upload.upload_id, "reference_registered", found, upload.pixels)
        return True

    def _picture(self, standing: Standing | None) -> Picture | None:
        """None if the platform has since deleted or overwritten the upload."""
        data = self._fetch(standing.upload) if standing else None
        if standing and data and hashlib.sha256(data).hexdigest() == standing.sha256:
            with suppress(UnreadableError):
                return decode(data)
        return None
