"""From findings and rights to verdicts. Every interface judges here, and nothing here reads or writes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self, get_args

import numpy as np
from pydantic import Field

from copyhound.catalogue import rights
from copyhound.catalogue.references import MOSTLY, Reference
from copyhound.catalogue.rights import Licence, Moment, Record
from copyhound.errors import CopyhoundError
from copyhound.findings import REVIEW_SCORE, VIOLATION_SCORE, EditSeen, Finding, Region
from copyhound.geometry import Box

VerdictName = Literal["violation", "review", "licensed", "clear", "unreadable"]
GRAVEST_FIRST: tuple[VerdictName, ...] = get_args(VerdictName)
Outcome = Literal["confirmed", "not_a_copy", "permitted"]
"""What a person decided about one upload and one reference."""
Reason = Literal[
    "confirmed",
    "uncertain",
    "uploaded_before_publication",
    "uploader_unknown",
    "reference_flooding",
    "trial_mode",
    "holder",
    "licence",
    "permitted",
    "weak",
    "free_content",
    "not_a_copy",
]
_DECIDED: dict[Outcome, VerdictName] = {
    "confirmed": "violation",
    "permitted": "licensed",
    "not_a_copy": "clear",
}


@dataclass(frozen=True)
class Thresholds:
    review: float = REVIEW_SCORE
    violation: float = VIOLATION_SCORE

    def __post_init__(self) -> None:
        if not 0 < self.review <= self.violation <= 1:
            raise CopyhoundError("the thresholds must satisfy 0 < review <= violation <= 1")


DEFAULT_THRESHOLDS = Thresholds()


class MatchRights(Record):
    """The rights that bear on one upload. They name no other licensee."""

    title: str | None = None
    holder: str | None = None
    published_at: Moment
    licence: Licence | None = None


class Match(Record):
    reference_id: str
    score: float
    verdict: VerdictName
    reason: Reason | None = None
    rights: MatchRights
    edits: tuple[EditSeen, ...] = ()
    metrics: dict[str, float | None] = Field(default_factory=dict)
    upload_region: Region | None = None
    reference_region: Region | None = None


class Verdict(Record):
    verdict: VerdictName
    reason: str | None = None
    """That of the gravest match, or why the upload is unreadable."""
    detail: str | None = None
    matches: tuple[Match, ...] = ()
    """Violations, then reviews, then licensed copies, each by falling score."""
    sampled: bool = False
    """Whether the upload has frames that were not checked."""
    dismissed: tuple[Match, ...] = Field(default=(), exclude=True)
    """Candidates that came out `clear`: weak, free content, or rejected by a person."""
    shadowed: tuple[str, ...] = Field(default=(), exclude=True)
    """References in shadow that would have matched, to be counted and never published."""

    @classmethod
    def unreadable(cls, reason: str, detail: str | None = None) -> Self:
        return cls(verdict="unreadable", reason=reason, detail=detail)


def _coincide(one: Region | None, other: Region | None) -> bool:
    """Containing is not enough: a work pasted onto a free template is still somebody's work."""
    if one is None or other is None or one.frame != other.frame:
        return False
    return Box.around(np.array(one.corners)).overlap(Box.around(np.array(other.corners))) >= MOSTLY


@dataclass(frozen=True)
class _Circumstances:
    uploader: str | None
    uploaded_at: datetime
    thresholds: Thresholds
    trial: bool
    flooding: Collection[str]
    decisions: Mapping[str, Outcome]
    free_regions: Sequence[Region | None]

    def match(self, finding: Finding, reference: Reference) -> Match:
        licences = reference.rights.licences
        licence = next((each for each in licences if each.covers(self.uploader, self.uploaded_at)), None)
        verdict, reason = self._rule(finding, reference, licence)
        return Match(
            reference_id=reference.id,
            score=finding.score,
            verdict=verdict,
            reason=reason,
            rights=MatchRights(
                title=reference.rights.title,
                holder=reference.rights.holder,
                published_at=reference.published_at,
                licence=licence,
            ),
            edits=finding.edits,
            metrics=finding.metrics or {},
            upload_region=finding.upload_region,
            reference_region=finding.reference_region,
        )

    def _rule(
        self, finding: Finding, reference: Reference, licence: Licence | None
    ) -> tuple[VerdictName, Reason | None]:
        """The first rule that applies decides."""
        if outcome := self.decisions.get(reference.id):
            return _DECIDED[outcome], outcome
        if finding.score < self.thresholds.review:
            return "clear", "weak"
        if reference.rights.free or any(_coincide(finding.upload_region, r) for r in self.free_regions):
            return "clear", "free_content"
        if self.uploader in reference.rights.holder_accounts:
            return "licensed", "holder"
        if licence:
            return "licensed", "licence"
        if finding.score < self.thresholds.violation:
            return "review", "uncertain"
        if self.uploaded_at < reference.published_at:
            return "review", "uploaded_before_publication"
        if not self.uploader and (reference.rights.licences or reference.rights.holder_accounts):
            return "review", "uploader_unknown"
        if reference.id in self.flooding:
            return "review", "reference_flooding"
        if self.trial:
            return "review", "trial_mode"
        return "violation", None


def judge(
    findings: Iterable[Finding],
    references: Mapping[str, Reference],
    uploader: str | None = None,
    uploaded_at: datetime | None = None,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
    *,
    trial: bool = False,
    flooding: Collection[str] = (),
    decisions: Mapping[str, Outcome] | None = None,
    sampled: bool = False,
) -> Verdict:
    """Judge an upload, which is new unless `uploaded_at` is given.

    Findings are ignored if their reference is absent, held or paused. `trial` caps every automatic
    verdict at `review`, and `flooding` does so for some references. `decisions` overrule all else.
    """
    now = rights.now()
    named: list[tuple[Finding, Reference]] = []
    shadowed = []
    for finding in findings:
        reference = references.get(finding.reference_id)
        if reference is None or reference.held or reference.rights.is_paused(now):
            continue
        if not reference.rights.shadow:
            named.append((finding, reference))
        elif finding.score >= thresholds.review:
            shadowed.append(reference.id)

    free = [f.upload_region for f, r in named if r.rights.free and f.score >= thresholds.violation]
    circumstances = _Circumstances(
        uploader, uploaded_at or now, thresholds, trial, flooding, decisions or {}, free
    )
    judged = sorted(
        (circumstances.match(*pair) for pair in named),
        key=lambda match: (GRAVEST_FIRST.index(match.verdict), -match.score, match.reference_id),
    )
    matches = tuple(match for match in judged if match.verdict != "clear")
    return Verdict(
        verdict=matches[0].verdict if matches else "clear",
        reason=matches[0].reason if matches else None,
        matches=matches,
        sampled=sampled,
        dismissed=tuple(judged[len(matches) :]),
        shadowed=tuple(sorted(shadowed)),
    )
