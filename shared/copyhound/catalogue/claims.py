"""Finds the works of other holders that a reference copies."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING
from uuid import uuid4

from copyhound import pipeline
from copyhound.catalogue.references import MOSTLY, Reference, Refusal
from copyhound.catalogue.store import Transaction
from copyhound.findings import REVIEW_SCORE, VIOLATION_SCORE, Candidate, Finding
from copyhound.fingerprint.features import Features
from copyhound.pictures import Picture

if TYPE_CHECKING:
    from copyhound.catalogue.catalogue import Catalogue

HOLDERS = "holders"
"""Every holder ever named. While there is only one, no registration needs a search for conflicts."""
LATEST_CLAIM = ("claims", "latest")
"""A token that changes with every claim, so that a search which missed one cannot be committed."""

Shortlist = Callable[[Features], list[Candidate]]


def claimant(reference: Reference) -> str | None:
    """Whose a work is, as a key of the table of holders. Free content is everybody's."""
    if reference.rights.free:
        return "free"
    return reference.rights.holder and f"holder:{reference.rights.holder}"


def same_claim(old: Reference, new: Reference) -> bool:
    return old.sha256 == new.sha256 and claimant(old) == claimant(new)


def record_claim(transaction: Transaction, old: Reference | None, new: Reference) -> None:
    if holder := claimant(new):
        transaction.writes[HOLDERS, holder] = "named"
        if old is None or old.held or not same_claim(old, new):
            transaction.writes[LATEST_CLAIM] = uuid4().hex


def _is_mostly(finding: Finding) -> bool:
    region = finding.upload_region
    return finding.score >= VIOLATION_SCORE and region is not None and region.coverage >= MOSTLY


class RivalSearch:
    """The search for one request. It remembers its costly steps, so that a retry is soon over."""

    def __init__(self, catalogue: "Catalogue", shortlist: Shortlist | None = None) -> None:
        self._catalogue = catalogue
        self._shortlist = shortlist or (lambda features: catalogue.follower.search(features))
        self._as_upload = cache(self._describe)
        self._findings: dict[tuple[str, str, str], list[Finding]] = {}

    def rivals(self, new: Reference, guard: Transaction) -> tuple[str, ...]:
        """The other holders' references that this one copies. A copy of free content is refused."""
        store, own = self._catalogue.store, claimant(new)
        (guard.expected[LATEST_CLAIM],) = store.read(LATEST_CLAIM[0], LATEST_CLAIM[1:])
        if all(holder == own for holder, _ in store.page(HOLDERS, limit=2)):
            return ()
        candidates = self._shortlist(self._as_upload(new.sha256).features)
        known = self._catalogue.references(candidate.reference_id for candidate in candidates)
        others = {key: r for key, r in known.items() if key != new.id and claimant(r) not in (None, own)}
        copied = self._copied(new, [each for each in candidates if each.reference_id in others], others)
        for finding in copied:
            if others[finding.reference_id].rights.free and _is_mostly(finding):
                raise Refusal(f"it is free content, which nobody can claim: {finding.reference_id}")
        return tuple(f.reference_id for f in copied if not others[f.reference_id].rights.free)

    def _describe(self, sha256: str) -> pipeline.Subject:
        return pipeline.upload_subject(Picture.of(self._catalogue.works.pixels(sha256)))

    def _copied(
        self, new: Reference, candidates: Sequence[Candidate], others: dict[str, Reference]
    ) -> list[Finding]:
        findings = []
        for candidate in pipeline.worth_verifying(candidates):
            pair = (new.sha256, candidate.reference_id, others[candidate.reference_id].sha256)
            if pair not in self._findings:
                upload = self._as_upload(new.sha256)
                self._findings[pair] = pipeline.verify(upload, [candidate], self._catalogue.subject)
            findings += self._findings[pair]
        return sorted((f for f in findings if f.score >= REVIEW_SCORE), key=lambda finding: -finding.score)
