"""What the ledger is told, what it remembers of an upload, and what it publishes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue

from copyhound.arrays import Pixels
from copyhound.catalogue.rights import Moment, Name, Record
from copyhound.findings import Finding
from copyhound.fingerprint.features import Features
from copyhound.moderation.keys import digest
from copyhound.verdicts import Match, Verdict, VerdictName

MOST_REVISIONS = 50

Cause = Literal[
    "upload", "recheck", "decision", "reference_registered", "reference_updated", "reference_withdrawn"
]


class Upload(Record):
    upload_id: Name
    bucket: str
    key: str
    version_id: str | None = None
    uploader: str | None = None
    uploaded_at: Moment
    received_at: Moment
    """When the event reached copyhound. It orders the events about one upload."""
    metadata: JsonValue = None


@dataclass(frozen=True)
class Checked:
    """An upload that went through every stage."""

    sha256: str
    sequence: int
    """The catalogue's sequence number that the shortlist had reached."""
    features: Features
    findings: Sequence[Finding] = ()
    pixels: Callable[[int], Pixels] | None = None
    """Gives a frame by its number, for the evidence of a match."""
    sampled: bool = False
    verified: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of the picture that each reference had when it was compared."""


@dataclass(frozen=True)
class Unreadable:
    reason: str
    detail: str = ""
    sha256: str | None = None
    """None if the bytes could not be fetched."""


class Issued(Record):
    """An upload's whole state. Apply it only if its revision is higher than the one you have."""

    upload_id: str
    bucket: str
    key: str
    version_id: str | None = None
    sha256: str | None
    verdict: VerdictName
    reason: str | None = None
    detail: str | None = None
    revision: int
    cause: Cause
    previous_verdict: VerdictName | None = None
    matches: tuple[Match, ...]
    sampled: bool = Field(default=False, description="Whether some frames were not checked.")
    model_version: str
    catalogue_sequence: int
    issued_at: Moment
    metadata: JsonValue = None


class Revision(Record):
    revision: int
    cause: Cause
    verdict: VerdictName
    issued_at: Moment


class Pair(Record):
    """A likely copy of one reference, kept so that it can be judged again without its pixels."""

    finding: Finding
    reference_sha256: str
    counted: bool = False
    flooded: bool = False
    """Whether it came while its reference was in flood."""
    opened: bool = False
    """Whether it has had a case, which may since have expired."""


class Standing(Record):
    """The ledger's record of an upload."""

    upload: Upload
    sha256: str | None
    model_version: str
    sequence: int
    checked_at: Moment
    verdict: Verdict
    revisions: tuple[Revision, ...] = ()
    """The most recent ones, oldest first."""
    earlier_revision: int = 0
    """The number to count on from, while there are no revisions."""
    pairs: dict[str, Pair] = Field(default_factory=dict)
    cases: tuple[str, ...] = ()
    """Also those about bytes that the upload had before."""
    past_key: str = ""
    kept_until: Moment

    @property
    def revision(self) -> int:
        return self.revisions[-1].revision if self.revisions else self.earlier_revision

    def case_id(self, pair: Pair) -> str:
        return digest(
            self.upload.upload_id, str(self.sha256), pair.finding.reference_id, pair.reference_sha256
        )

    def issued(self) -> Issued:
        return Issued(
            **self.upload.model_dump(include={"upload_id", "bucket", "key", "version_id", "metadata"}),
            **self.revisions[-1].model_dump(),
            sha256=self.sha256,
            reason=self.verdict.reason,
            detail=self.verdict.detail,
            matches=self.verdict.matches,
            sampled=self.verdict.sampled,
            previous_verdict=self.revisions[-2].verdict if len(self.revisions) > 1 else None,
            model_version=self.model_version,
            catalogue_sequence=self.sequence,
        )

    def revised(self, verdict: Verdict, cause: Cause, now: datetime) -> "Standing":
        latest = Revision(revision=self.revision + 1, cause=cause, verdict=verdict.verdict, issued_at=now)
        revisions = (*self.revisions[1 - MOST_REVISIONS :], latest)
        return self.model_copy(update={"verdict": verdict, "revisions": revisions, "earlier_revision": 0})


class Erasure(Record):
    """What is left of an erased upload, so that an event still on its way does not bring it back."""

    erased_at: Moment
    revision: int
    answered: bool
    """Whether the upload ever had a verdict."""
    past_key: str
    kept_until: Moment
