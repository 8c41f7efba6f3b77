"""Follows the catalogue's log, and revises the verdicts that each change bears on."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from copyhound import pipeline
from copyhound.arrays import Pixels
from copyhound.catalogue import Reference, Rights
from copyhound.catalogue.rights import Moment, Record
from copyhound.catalogue.store import ConflictError, Store, Transaction, records
from copyhound.errors import FeaturelessError, UnreadableError
from copyhound.findings import Candidate
from copyhound.moderation import tallies
from copyhound.moderation.draft import Draft, load
from copyhound.moderation.errors import StaleError
from copyhound.moderation.keys import digest
from copyhound.moderation.ledger import Ledger
from copyhound.moderation.past import PastIndex, Row
from copyhound.moderation.records import Cause, Checked, Standing, Upload
from copyhound.moderation.uploads import LEDGER, MATCHES
from copyhound.pictures import Picture, decode
from copyhound.shortlist import Index
from copyhound.verdicts import VerdictName
from copyhound.verification.subjects import Subject
from copyhound.verification.verify import LEAST_COSINE, STRONG_COSINE
from copyhound.weights import model_version

ARRIVALS = "arrivals"
BATCH = 100
RENEWALS = 20
STRONG_PATIENCE = 64
WEAK_PATIENCE = 4
"""Past uploads are verified nearest first, until this many in a row were no copies."""


class _Progress(Record):
    sequence: int = 0
    """The log is dealt with up to here."""
    horizon: int = 0
    """No reference that was searched for arrived after this sequence number."""
    through: str = ""
    """The last of the past uploads that those searches covered."""


def _progress(store: Store) -> _Progress:
    return next(iter(load(store, LEDGER, ["progress"], _Progress)), _Progress())


class _Arrival(Record):
    """Notes that the past was searched for a reference's picture, so that it is not searched again."""

    sha256: str
    registered_at: Moment
    sequence: int
    """Uploads checked from here on have met the reference."""


class Reviser:
    """Its work is safe to repeat, so it may crash at any point, and two may run at once."""

    def __init__(self, ledger: Ledger, fetch: Callable[[Upload], bytes | None]) -> None:
        """`fetch` gives an upload's bytes, or None if they are gone. It raises during an outage."""
        self._ledger = ledger
        self._catalogue = ledger.catalogue
        self._store = ledger.store
        self._fetch = fetch
        self.past = PastIndex(self._store, model_version())
        self._late: list[Row] = []

    @staticmethod
    def position(store: Store) -> int:
        """The sequence number up to which verdicts have been revised."""
        return _progress(store).sequence

    def step(self) -> bool:
        """Deal with a batch of changes, and say whether more are waiting."""
        draft = Draft(self._store, Transaction())
        progress = draft.get(LEDGER, "progress", _Progress) or _Progress()
        changed, sequence = self._changes(progress.sequence)
        references = self._catalogue.references(changed)
        # The order matters: whatever is checked against less than `head` and committed after the
        # catching up counts as late at the next step.
        head = self._store.head()
        self._catch_up(progress)
        self._search_late_uploads()
        horizon = progress.horizon
        draft.read_ahead(ARRIVALS, changed)
        for reference_id in changed:
            reference = references.get(reference_id)
            self._rejudge(reference_id, "reference_updated" if reference else "reference_withdrawn")
            if reference is None or reference.held:
                draft.delete(ARRIVALS, reference_id)
                tallies.forget(draft, reference_id)
                continue
            known = draft.get(ARRIVALS, reference_id, _Arrival)
            arrival = _Arrival(sha256=reference.sha256, registered_at=reference.registered_at, sequence=head)
            if known is None or known.model_copy(update={"sequence": head}) != arrival:
                self._accuse(self.past.index, reference, head)
                draft.put(ARRIVALS, reference_id, arrival)
                horizon = head
        done = _Progress(sequence=sequence, horizon=horizon, through=max(self.past.through, progress.through))
        if done != progress:
            draft.put(LEDGER, "progress", done)
            with suppress(ConflictError):  # Another reviser was faster.
                self._store.commit(draft.transaction)
        self._describe_outdated_uploads()
        return sequence < head or bool(self.past.outdated)

    def rehearse(self, reference_id: str, data: bytes, rights: Rights) -> dict[str, VerdictName]:
        """The verdict of each new match with a past upload, were this registered. It changes no verdict.

        Raises UnreadableError or FeaturelessError for a picture that would be refused.
        """
        work = pipeline.extract_reference(decode(data))
        subject = Subject(work.features, lambda _: pipeline.decode_preview(work.preview))
        known = self._catalogue.get(reference_id)
        reference = Reference(
            id=reference_id,
            sha256=hashlib.sha256(data).hexdigest(),
            rights=known.rights.changed_by(rights) if known else rights,
        )
        self._catch_up(_progress(self._store))
        verdicts = {}
        for standing, found in self._copies(self.past.index, reference, subject, lambda _: True):
            upload = standing.upload
            verdict = self._ledger.opinion(
                found, {reference_id: reference}, upload.uploader, upload.uploaded_at
            )
            if verdict.matches:
                verdicts[upload.upload_id] = verdict.verdict
        return verdicts

    def _catch_up(self, progress: _Progress) -> None:
        for row in self.past.catch_up():
            if row.key > progress.through and row.sequence < progress.horizon:
                self._late.append(row)
        self.past.forget_before(self._ledger.clock() - timedelta(days=self._ledger.policy.past_days))

    def _describe_outdated_uploads(self) -> None:
        """After a change of model, a few at each step, so that revisions go on meanwhile."""
        outdated = self.past.outdated
        for _ in range(min(len(outdated), RENEWALS)):
            key = outdated[-1]
            picture = self._picture(self._ledger.standing(Row(key).upload_id))
            if picture and (features := pipeline.upload_features(picture)):
                self.past.renew(key, features)
            outdated.pop()

    def _changes(self, after: int, limit: int = BATCH) -> tuple[list[str], int]:
        """The next references that changed, and the sequence number that they lead to."""
        head = self._store.head()
        log = self._store.changes(after, limit)
        if after < head and (not log or log[0][0] > after + 1):
            # The log was trimmed, so any reference may have changed.
            known = (reference_id for reference_id, _ in records(self._store, ARRIVALS))
            return list(dict.fromkeys([*known, *(reference.id for reference in self._catalogue)])), head
        return list(dict.fromkeys(reference_id for _, reference_id in log)), log[-1][0] if log else after

    def _rejudge(self, reference_id: str, cause: Cause) -> None:
        for _, upload_id in records(self._store, MATCHES, digest(reference_id)):
            self._ledger.revise(upload_id, cause, frames=self._frames(upload_id))

    def _search_late_uploads(self) -> None:
        """These were checked before some reference arrived, and recorded after the search for it."""
        if not self._late:
            return
        index = Index()
        for row in self._late:
            if features := row.features(model_version()):
                index.add(row.upload_id, features)
        oldest = min(row.sequence for row in self._late)
        changed, _ = self._changes(oldest, max(self._store.head() - oldest, 1))
        references = self._catalogue.references(changed)
        for reference, value in zip(
            references.values(), self._store.read(ARRIVALS, list(references)), strict=True
        ):
            if value and not reference.held:
                self._accuse(index, reference, _Arrival.model_validate_json(value).sequence)
        self._late.clear()

    def _accuse(self, index: Index, reference: Reference, arrived: int) -> None:
        if not self.past:
            return
        try:
            subject = self._catalogue.works.subject(reference.sha256)
        except FeaturelessError:  # To a new model. The index leaves it out as well.
            return
        for standing, found in self._copies(index, reference, subject, lambda s: s.sequence < arrived):
            with suppress(StaleError):  # The new picture is further on in the log.
                self._ledger.revise(standing.upload.upload_id, "reference_registered", found, found.pixels)

    def _copies(
        self, index: Index, reference: Reference, subject: Subject, unchecked: Callable[[Standing], bool]
    ) -> Iterator[tuple[Standing, Checked]]:
        misses = 0
        for upload_id, cosine in index.search_all(subject.features, LEAST_COSINE):
            if misses >= (STRONG_PATIENCE if cosine >= STRONG_COSINE else WEAK_PATIENCE):
                return
            standing = self._ledger.standing(upload_id)
            if standing is None or not unchecked(standing):
                continue
            pair = standing.pairs.get(reference.id)
            if pair and pair.reference_sha256 == reference.sha256:
                continue
            if found := self._verify(standing, Candidate(reference.id, cosine), subject):
                misses = 0
                yield standing, replace(found, verified={reference.id: reference.sha256})
            else:
                misses += 1

    def _verify(self, standing: Standing, candidate: Candidate, reference: Subject) -> Checked | None:
        picture = self._picture(standing)
        if picture is None:
            return None
        upload = Subject(pipeline.upload_features(picture), picture.frames.__getitem__)
        findings = pipeline.verify(upload, [candidate], lambda _: reference)
        if not any(finding.score >= self._ledger.policy.review_score for finding in findings):
            return None
        return Checked(str(standing.sha256), standing.sequence, upload.features, findings, upload.pixels)

    def _picture(self, standing: Standing | None) -> Picture | None:
        """None if the platform has since deleted or overwritten the upload."""
        data = self._fetch(standing.upload) if standing else None
        if standing and data and hashlib.sha256(data).hexdigest() == standing.sha256:
            with suppress(UnreadableError):
                return decode(data)
        return None

    def _frames(self, upload_id: str) -> Callable[[int], Pixels | None]:
        """Fetches the upload only if a revision opens a case."""

        def frame(number: int) -> Pixels | None:
            picture = self._picture(self._ledger.standing(upload_id))
            return picture.frames.get(number) if picture else None

        return frame
