"""One change to one upload: judge its pairs, keep its cases in step, and announce the revision."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from importlib.metadata import version

from copyhound.catalogue import Catalogue, Reference
from copyhound.catalogue.store import Announcement
from copyhound.moderation import cases, decisions, tallies, uploads
from copyhound.moderation.cases import CASES, Case, Event, Status
from copyhound.moderation.draft import Draft
from copyhound.moderation.errors import StaleError
from copyhound.moderation.evidence import Evidence, Freezer
from copyhound.moderation.policy import Policy
from copyhound.moderation.records import Cause, Checked, Erasure, Issued, Pair, Standing
from copyhound.verdicts import Match, Outcome, Verdict, VerdictName, judge

CLAIMS: tuple[VerdictName, ...] = ("violation", "review")
_installed_version = cache(version)


@dataclass(frozen=True)
class Signature:
    """Who decided which pair, and why."""

    reference_id: str
    decided_by: str
    note: str


@dataclass
class Docket:
    catalogue: Catalogue
    policy: Policy
    draft: Draft
    now: datetime
    freezer: Freezer
    signature: Signature | None = None
    _outcomes: dict[str, Outcome] = field(default_factory=dict, init=False)

    def with_findings(self, standing: Standing, checked: Checked) -> dict[str, Pair]:
        """The pairs that a check found. Those that the upload already has keep what is noted on them."""
        likely = {f.reference_id: f for f in checked.findings if f.score >= self.policy.review_score}
        pairs = {}
        for key, reference in self._references(likely).items():
            if checked.verified.get(key, reference.sha256) != reference.sha256:
                raise StaleError(f"the reference {key!r} got another picture during the check")
            known = standing.pairs.get(key)
            if known and known.reference_sha256 == reference.sha256:
                pairs[key] = known.model_copy(update={"finding": likely[key]})
            elif self.now >= (reference.rights.paused_until or self.now):
                pairs[key] = Pair(finding=likely[key], reference_sha256=reference.sha256)
        return pairs

    def decided_pairs(self, standing: Standing) -> dict[str, Pair]:
        return {key: p for key, p in standing.pairs.items() if decisions.outcome(self.draft, standing, p)}

    def publish(
        self, old: Standing | Erasure | None, new: Standing, cause: Cause, *, only_if_changed: bool = False
    ) -> Issued | None:
        new, verdict = self.judge(new)
        changed = not only_if_changed or _gist(verdict) != _gist(new.verdict)
        if changed:
            new = self._update_cases(new.revised(verdict, cause, self.now), cause)
        if new != old:
            uploads.replace(self.draft, new.upload.upload_id, old, new)
        return self.announce(new) if changed else None

    def announce(self, standing: Standing) -> Issued:
        issued = standing.issued()
        self.draft.transaction.announcements.append(
            Announcement("verdict.issued.v1", issued.model_dump_json())
        )
        return issued

    def judge(self, standing: Standing) -> tuple[Standing, Verdict]:
        """The verdict under today's rights, and the standing without pairs whose reference is gone."""
        references = self._references(standing.pairs)
        pairs = {
            key: pair
            for key, pair in standing.pairs.items()
            if key in references and references[key].sha256 == pair.reference_sha256
        }
        if standing.verdict.verdict == "unreadable" and not pairs:
            return standing.model_copy(update={"pairs": {}}), standing.verdict
        self._outcomes = {
            key: outcome
            for key, pair in pairs.items()
            if (outcome := decisions.outcome(self.draft, standing, pair))
        }
        verdict = self._verdict(standing, pairs, references)
        if not all(pair.counted for pair in pairs.values()):
            pairs = {key: self._count(pair, verdict) for key, pair in pairs.items()}
            verdict = self._verdict(standing, pairs, references)
        if standing.verdict.verdict == "unreadable" and not verdict.matches:
            verdict = standing.verdict
        return standing.model_copy(update={"pairs": pairs}), verdict

    def _references(self, ids: Mapping[str, object]) -> dict[str, Reference]:
        """Read twice in one draft, a reference must be the same both times."""
        if not ids:
            return {}
        expected = self.draft.transaction.expected
        first_read = dict(expected)
        references = self.catalogue.references(ids, self.draft.transaction)
        expected.update(first_read)
        return references

    def _verdict(
        self, standing: Standing, pairs: Mapping[str, Pair], references: Mapping[str, Reference]
    ) -> Verdict:
        return judge(
            [pair.finding for pair in pairs.values()],
            {key: _unpaused(reference) for key, reference in references.items()},
            standing.upload.uploader,
            standing.upload.uploaded_at,
            self.policy.thresholds,
            trial=self.policy.trial,
            flooding=[
                key for key, pair in pairs.items() if pair.flooded and tallies.in_flood(self.draft, key)
            ],
            decisions=self._outcomes,
            sampled=standing.verdict.sampled,
        )

    def _count(self, pair: Pair, verdict: Verdict) -> Pair:
        if pair.counted:
            return pair
        key, flooded = pair.finding.reference_id, False
        if any(match.reference_id == key and match.verdict in CLAIMS for match in verdict.matches):
            flooded = tallies.count_claim(self.draft, key, self.now, self.policy.flood_matches)
        else:
            tallies.count_unclaimed(self.draft, key, shadowed=key in verdict.shadowed)
        return pair.model_copy(update={"counted": True, "flooded": flooded})

    def _update_cases(self, standing: Standing, cause: Cause) -> Standing:
        judged = {m.reference_id: m for m in (*standing.verdict.matches, *standing.verdict.dismissed)}
        current = {standing.case_id(pair): key for key, pair in standing.pairs.items()}
        pairs, kept = dict(standing.pairs), []
        for case_id in dict.fromkeys([*standing.cases, *current]):
            key = current.get(case_id, "")
            match, old = judged.get(key), self.draft.get(CASES, case_id, Case)
            event = self._event(standing, cause, match)
            if old:
                evidence, history = old.evidence, old.history
            elif match and (event.decided_by or (match.verdict in CLAIMS and not pairs[key].opened)):
                evidence, history = self._freeze(standing, pairs[key], match), ()
            else:
                continue
            if event.decided_by or not history or _differ(history[-1], event):
                history = (*history, event)
            case = Case(
                id=case_id,
                status=self._status(match),
                revision=standing.revision,
                evidence=evidence,
                history=history,
            )
            cases.replace(self.draft, old, case)
            kept.append(case)
            if key:
                pairs[key] = pairs[key].model_copy(update={"opened": True})
        kept_until = max([standing.kept_until, *(case.evidence.kept_until for case in kept)])
        return standing.model_copy(
            update={"pairs": pairs, "cases": tuple(case.id for case in kept), "kept_until": kept_until}
        )

    def _status(self, match: Match | None) -> Status:
        if match and match.reference_id in self._outcomes:
            return "decided"
        return match.verdict if match and match.verdict in ("review", "violation") else "closed"

    def _event(self, standing: Standing, cause: Cause, match: Match | None) -> Event:
        signed = self.signature
        if not (signed and match and match.reference_id == signed.reference_id):
            signed = None
        return Event(
            revision=standing.revision,
            at=self.now,
            cause=cause,
            verdict=match.verdict if match else "clear",
            reason=match.reason if match else None,
            decided_by=signed.decided_by if signed else None,
            note=signed.note if signed else "",
        )

    def _freeze(self, standing: Standing, pair: Pair, match: Match) -> Evidence:
        return Evidence(
            upload=standing.upload,
            upload_sha256=str(standing.sha256),
            reference_sha256=pair.reference_sha256,
            match=match,
            previews=self.freezer.freeze(standing.case_id(pair), match, pair.reference_sha256),
            copyhound_version=_installed_version("copyhound"),
            model_version=standing.model_version,
            catalogue_sequence=standing.sequence,
            review_score=self.policy.review_score,
            violation_score=self.policy.violation_score,
            frozen_at=self.now,
            kept_until=self.now + timedelta(days=self.policy.evidence_days),
        )


def _unpaused(reference: Reference) -> Reference:
    """A pause keeps new pairs from being made. It does not undo those from before it."""
    return reference.model_copy(update={"rights": reference.rights.model_copy(update={"paused_until": None})})


def _differ(one: Event, other: Event) -> bool:
    return (one.verdict, one.reason) != (other.verdict, other.reason)


def _gist(verdict: Verdict) -> object:
    """What a platform acts on. A new title alone is no reason for a revision."""
    return verdict.verdict, [(match.reference_id, match.verdict, match.reason) for match in verdict.matches]
