"""Every verdict, from its first revision until it is erased or expires. Each call is one transaction."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import TypeVar

from copyhound.catalogue import Catalogue, Reference, rights
from copyhound.catalogue.store import Transaction, records
from copyhound.moderation import cases, decisions, evidence, expiry, past, tallies, uploads
from copyhound.moderation.cases import CASES, Case, Cases
from copyhound.moderation.decisions import Decision
from copyhound.moderation.docket import Docket, Signature
from copyhound.moderation.draft import Draft, load, transact
from copyhound.moderation.errors import OutdatedError, UnknownError
from copyhound.moderation.evidence import Frames, Freezer
from copyhound.moderation.policy import DEFAULT_POLICY, Policy
from copyhound.moderation.records import Cause, Checked, Erasure, Issued, Standing, Unreadable, Upload
from copyhound.moderation.tallies import FLOODS, TALLIES, Flood, Tally
from copyhound.verdicts import Outcome, Verdict, judge
from copyhound.weights import model_version

_Result = TypeVar("_Result")


class Ledger:
    """A `receipt` names the message that a call answers, and is acknowledged with its commit."""

    def __init__(
        self,
        catalogue: Catalogue,
        policy: Policy = DEFAULT_POLICY,
        clock: Callable[[], datetime] = rights.now,
    ) -> None:
        self.catalogue = catalogue
        self.store = catalogue.store
        self.policy = policy
        self.clock = clock
        self.cases = Cases(self.store)

    def standing(self, upload_id: str) -> Standing | None:
        return uploads.standing(self.store, upload_id)

    def upload(self, upload_id: str) -> Upload | None:
        standing = self.standing(upload_id)
        return standing.upload if standing else None

    def latest(self, upload_id: str) -> Issued | None:
        standing = self.standing(upload_id)
        return standing.issued() if standing else None

    def tally(self, reference_id: str) -> Tally:
        return next(iter(load(self.store, TALLIES, [reference_id], Tally)), Tally())

    def floods(self) -> list[Flood]:
        return [Flood.model_validate_json(value) for _, value in records(self.store, FLOODS)]

    def opinion(
        self,
        checked: Checked,
        references: Mapping[str, Reference],
        uploader: str | None = None,
        uploaded_at: datetime | None = None,
    ) -> Verdict:
        """The verdict that a new upload of this picture would get. Nothing is recorded or published."""
        draft = Draft(self.store, Transaction())
        return judge(
            checked.findings,
            references,
            uploader,
            uploaded_at,
            self.policy.thresholds,
            trial=self.policy.trial,
            flooding=[key for key in references if tallies.in_flood(draft, key)],
            decisions={
                key: "not_a_copy"
                for key, reference in references.items()
                if decisions.dismissed(draft, checked.sha256, reference.sha256)
            },
            sampled=checked.sampled,
        )

    def issue(
        self,
        upload: Upload,
        outcome: Checked | Unreadable,
        *,
        cause: Cause = "upload",
        receipt: str | None = None,
    ) -> Issued | None:
        """Publish the verdict of a check. None if the event is a duplicate, or a later one overtook it.

        Raises StaleError if the upload must be verified again.
        """

        def prepare(docket: Docket) -> Issued | None:
            old = uploads.entry(docket.draft, upload.upload_id)
            new = self._fresh_standing(docket, upload, outcome, old)
            if isinstance(old, Erasure) and upload.received_at <= old.erased_at:
                return None if old.answered else _answer_erased(docket, old, new, outcome)
            if isinstance(old, Standing):
                if self._adds_nothing(old, new, cause):
                    return None
                new = _carry_over(old, new)
            row = past.NOTHING
            if isinstance(outcome, Checked):
                pairs = docket.decided_pairs(new) | docket.with_findings(new, outcome)
                new = new.model_copy(update={"pairs": pairs})
                if self.policy.past_days:
                    row = past.encode(outcome.features, outcome.sequence)
            key = past.append(docket.draft, upload.upload_id, row, docket.now, old.past_key if old else "")
            return docket.publish(old, new.model_copy(update={"past_key": key}), cause)

        return self._change(prepare, outcome.pixels if isinstance(outcome, Checked) else None, receipt)

    def decide(
        self,
        upload_id: str,
        reference_id: str,
        expected_revision: int,
        outcome: Outcome,
        decided_by: str,
        note: str = "",
        receipt: str | None = None,
    ) -> Issued:
        """Record a person's decision on a pair. Raises OutdatedError if they saw an earlier revision."""

        def prepare(docket: Docket) -> Issued:
            standing = uploads.entry(docket.draft, upload_id)
            if not isinstance(standing, Standing):
                raise UnknownError(f"no verdict is on record for the upload {upload_id!r}")
            if standing.revision != expected_revision:
                raise OutdatedError(
                    f"the upload {upload_id!r} is at revision {standing.revision}, not {expected_revision}"
                )
            pair = standing.pairs.get(reference_id)
            if pair is None:
                raise UnknownError(f"the upload {upload_id!r} has no match with {reference_id!r}")
            pictures = decisions.pictures_of(str(standing.sha256), pair.reference_sha256)
            decision = Decision(
                outcome=outcome, decided_by=decided_by, decided_at=docket.now, pictures=pictures
            )
            decisions.record(docket.draft, standing, pair, decision)
            docket.signature = Signature(reference_id, decided_by, note)
            issued = docket.publish(standing, standing, "decision")
            assert issued
            return issued

        return self._change(prepare, receipt=receipt)

    def revise(
        self, upload_id: str, cause: Cause, found: Checked | None = None, frames: Frames | None = None
    ) -> Issued | None:
        """Judge an upload under today's rights, with any newly `found` copies, and publish what changed."""

        def prepare(docket: Docket) -> Issued | None:
            old = uploads.entry(docket.draft, upload_id)
            if not isinstance(old, Standing) or (found and found.sha256 != old.sha256):
                return None
            new = old
            if found:
                pairs = old.pairs | docket.with_findings(old, found)
                new = old.model_copy(update={"pairs": pairs, "model_version": found.features.model})
            return docket.publish(old, new, cause, only_if_changed=True)

        return self._change(prepare, frames)

    def erase(self, upload_id: str, at: datetime | None = None, receipt: str | None = None) -> None:
        """Delete all that was derived from an upload, and ignore its events received up to `at`."""

        def prepare(docket: Docket) -> None:
            draft, erased_at = docket.draft, at or docket.now
            old = uploads.entry(draft, upload_id)
            if isinstance(old, Standing) and old.upload.received_at > erased_at:
                return
            for case_id in old.cases if isinstance(old, Standing) else ():
                cases.replace(draft, draft.get(CASES, case_id, Case), None)
            decisions.erase(draft, upload_id)
            erasure = Erasure(
                erased_at=max(erased_at, old.erased_at) if isinstance(old, Erasure) else erased_at,
                revision=old.revision if old else uploads.counters(draft).revision_floor,
                answered=old.answered if isinstance(old, Erasure) else old is not None,
                past_key=past.append(draft, upload_id, past.NOTHING, docket.now, old.past_key if old else ""),
                kept_until=docket.now + timedelta(days=self.policy.duplicate_days),
            )
            if old:
                draft.delete(uploads.EXPIRY, uploads.expiry_key(old.kept_until, "upload", upload_id))
            uploads.replace(draft, upload_id, old, erasure)

        self._change(prepare, receipt=receipt)

    def lift_flood(self, reference_id: str) -> None:
        """Accept a reference's matches as real. The reviser then judges again those that the flood held."""

        def prepare(draft: Draft) -> None:
            if not tallies.in_flood(draft, reference_id):
                raise UnknownError(f"the reference {reference_id!r} is not in flood")
            tallies.lift(draft, reference_id)
            draft.transaction.changed.append(reference_id)

        transact(self.store, prepare)

    def expire(self) -> int:
        """Delete a batch of what has outlived its time, and return how many things were due."""
        now = self.clock()
        return expiry.expire(self.store, now, now - timedelta(days=self.policy.past_days))

    def _change(
        self, prepare: Callable[[Docket], _Result], frames: Frames | None = None, receipt: str | None = None
    ) -> _Result:
        freezer = Freezer(self.catalogue, frames)
        try:
            return transact(
                self.store,
                lambda draft: prepare(Docket(self.catalogue, self.policy, draft, self.clock(), freezer)),
                receipt,
            )
        finally:
            # An attempt that lost a race, with an erasure for one, may have stored previews for nothing.
            for case_id in freezer.frozen.keys() - {
                case.id for case in self.cases.read(list(freezer.frozen))
            }:
                evidence.discard(self.store, case_id)

    def _fresh_standing(
        self, docket: Docket, upload: Upload, outcome: Checked | Unreadable, old: Standing | Erasure | None
    ) -> Standing:
        if isinstance(outcome, Checked):
            model, sequence = outcome.features.model, outcome.sequence
            verdict = Verdict(verdict="clear", sampled=outcome.sampled)
        else:
            model, sequence = model_version(), self.store.head()
            verdict = Verdict.unreadable(outcome.reason, outcome.detail or None)
        return Standing(
            upload=upload,
            sha256=outcome.sha256,
            model_version=model,
            sequence=sequence,
            checked_at=docket.now,
            verdict=verdict,
            earlier_revision=old.revision if old else uploads.counters(docket.draft).revision_floor,
            kept_until=docket.now + timedelta(days=self.policy.duplicate_days),
        )

    def _adds_nothing(self, old: Standing, new: Standing, cause: Cause) -> bool:
        same_bytes = _same_bytes(old, new)
        if new.upload.received_at < old.upload.received_at and not same_bytes:
            return True
        if cause != "upload" or not same_bytes:
            return False
        now_readable = old.verdict.verdict == "unreadable" != new.verdict.verdict
        return not now_readable and new.checked_at < old.checked_at + timedelta(
            days=self.policy.duplicate_days
        )


def _same_bytes(old: Standing, new: Standing) -> bool:
    """An object that has gone from its place is taken to be the one that was there."""
    if new.sha256 is not None:
        return new.sha256 == old.sha256
    before, after = ((side.bucket, side.key, side.version_id) for side in (old.upload, new.upload))
    return before == after


def _carry_over(old: Standing, new: Standing) -> Standing:
    kept = {"revisions": old.revisions, "cases": old.cases, "kept_until": max(old.kept_until, new.kept_until)}
    if _same_bytes(old, new):
        kept |= {"pairs": old.pairs, "sha256": old.sha256}
    return new.model_copy(update=kept)


def _answer_erased(docket: Docket, erasure: Erasure, new: Standing, outcome: Checked | Unreadable) -> Issued:
    """An upload that was erased while it waited still gets its first verdict, of which nothing is kept."""
    pairs = docket.with_findings(new, outcome) if isinstance(outcome, Checked) else {}
    new, verdict = docket.judge(new.model_copy(update={"pairs": pairs}))
    new = new.revised(verdict, "upload", docket.now)
    answered = erasure.model_copy(update={"answered": True, "revision": new.revision})
    uploads.replace(docket.draft, new.upload.upload_id, erasure, answered)
    return docket.announce(new)
