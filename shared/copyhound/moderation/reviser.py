"""Follows the catalogue's log, and revises the verdicts that each change bears on.

A change of rights is dealt with at once. The search for a new picture's past copies takes far longer, so
it goes into a queue, and an import holds up no withdrawal.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from copyhound.catalogue import Reference
from copyhound.catalogue.rights import Moment, Record
from copyhound.catalogue.store import ConflictError, Store, Transaction, records
from copyhound.moderation import tallies
from copyhound.moderation.draft import Draft, load
from copyhound.moderation.hindsight import Fetch, Hindsight
from copyhound.moderation.keys import TIME_WIDTH, digest
from copyhound.moderation.ledger import Ledger
from copyhound.moderation.past import PastIndex, Row, new_index
from copyhound.moderation.records import Cause
from copyhound.moderation.uploads import LEDGER, MATCHES
from copyhound.shortlist import Index
from copyhound.weights import model_version

ARRIVALS = "arrivals"
SEARCHES = "searches"
"""The references still to be searched for in the past, oldest first."""
REPEATS = "repeats"
"""Those searched for while a new model had yet to describe some of the past."""
CHANGES_A_STEP = 100
SEARCHES_A_STEP = 5
RENEWALS_A_STEP = 20


class _Progress(Record):
    sequence: int = 0
    """The log is dealt with up to here."""
    horizon: int = 0
    """No reference arrived after this sequence number."""
    through: str = ""
    """The last of the past uploads that the searches for those cover."""


def _progress(store: Store) -> _Progress:
    return next(iter(load(store, LEDGER, ["progress"], _Progress)), _Progress())


class _Arrival(Record):
    """Notes that a reference's picture has had its place in the queue, so that it gets no other."""

    sha256: str
    registered_at: Moment
    sequence: int
    """Uploads checked from here on have met the reference."""


class Reviser:
    """Its work is safe to repeat, so it may crash at any point, and two may run at once."""

    def __init__(self, ledger: Ledger, fetch: Fetch) -> None:
        self._ledger = ledger
        self._catalogue = ledger.catalogue
        self._store = ledger.store
        self._hindsight = Hindsight(ledger, fetch)
        self.past = PastIndex(self._store, model_version())
        self._late: list[Row] = []

    @staticmethod
    def position(store: Store) -> int:
        """The sequence number up to which the log is no longer needed."""
        return _progress(store).sequence

    @staticmethod
    def backlog(store: Store) -> int:
        """The changes whose effect on past uploads is still to be worked out."""
        position = Reviser.position(store)
        return store.head() - position + store.count(SEARCHES)

    def step(self) -> bool:
        """Do a little of each kind of work, and say whether more may be waiting."""
        more = [self._follow_log(), self._search_next(SEARCHES), self._describe_outdated_uploads()]
        return any(more) or self._search_next(REPEATS)

    def _follow_log(self) -> bool:
        draft = Draft(self._store, Transaction())
        progress = draft.get(LEDGER, "progress", _Progress) or _Progress()
        changed, sequence = self._changes(progress.sequence, CHANGES_A_STEP)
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
            elif self._note_arrival(draft, reference, head):
                horizon = head
        done = _Progress(sequence=sequence, horizon=horizon, through=max(self.past.through, progress.through))
        if done != progress:
            draft.put(LEDGER, "progress", done)
            with suppress(ConflictError):  # Another reviser was faster.
                self._store.commit(draft.transaction)
        return sequence < head

    def _changes(self, after: int, limit: int) -> tuple[list[str], int]:
        """The next references that changed, and the sequence number that they lead to."""
        head = self._store.head()
        log = self._store.changes(after, limit)
        if after < head and (not log or log[0][0] > after + 1):
            # The log was trimmed, so any reference may have changed.
            known = (reference_id for reference_id, _ in records(self._store, ARRIVALS))
            return list(dict.fromkeys([*known, *(reference.id for reference in self._catalogue)])), head
        return list(dict.fromkeys(reference_id for _, reference_id in log)), log[-1][0] if log else after

    def _catch_up(self, progress: _Progress) -> None:
        for row in self.past.catch_up():
            if row.key > progress.through and row.sequence < progress.horizon:
                self._late.append(row)
        self.past.forget_before(self._ledger.clock() - timedelta(days=self._ledger.policy.past_days))

    def _rejudge(self, reference_id: str, cause: Cause) -> None:
        for _, upload_id in records(self._store, MATCHES, digest(reference_id)):
            self._ledger.revise(upload_id, cause, frames=partial(self._hindsight.frame, upload_id))

    def _note_arrival(self, draft: Draft, reference: Reference, head: int) -> bool:
        """Queue the search for a picture, and say so, unless only its rights changed."""
        known = draft.get(ARRIVALS, reference.id, _Arrival)
        if known and (known.sha256, known.registered_at) == (reference.sha256, reference.registered_at):
            return False
        arrival = _Arrival(sha256=reference.sha256, registered_at=reference.registered_at, sequence=head)
        draft.put(ARRIVALS, reference.id, arrival)
        if self.past:
            draft.put(SEARCHES, f"{head:0{TIME_WIDTH}d}{digest(reference.id)}", reference.id)
        return True

    def _search_next(self, table: str) -> bool:
        queued = dict(self._store.page(table, limit=SEARCHES_A_STEP))
        if queued:
            # Whoever queued these may have read further in the past than this process had.
            self._catch_up(_progress(self._store))
            self._search(self.past.index, queued.values())
            done = Transaction(writes={(table, key): None for key in queued})
            if self.past.outdated:
                done.writes |= {(REPEATS, key): reference_id for key, reference_id in queued.items()}
            self._store.commit(done)
        return bool(queued)

    def _search_late_uploads(self) -> None:
        """These were checked before some reference arrived, and recorded after its search was queued."""
        if not self._late:
            return
        index = new_index()
        for row in self._late:
            if features := row.features(model_version()) or self._hindsight.features(row.upload_id):
                index.add(row.upload_id, features)
        oldest = min(row.sequence for row in self._late)
        self._search(index, self._changes(oldest, max(self._store.head() - oldest, 1))[0])
        self._late.clear()

    def _search(self, index: Index, reference_ids: Iterable[str]) -> None:
        references = self._catalogue.references(reference_ids)
        arrivals = self._store.read(ARRIVALS, list(references))
        for reference, arrival in zip(references.values(), arrivals, strict=True):
            if arrival and not reference.held:
                self._hindsight.search(index, reference, _Arrival.model_validate_json(arrival).sequence)

    def _describe_outdated_uploads(self) -> bool:
        """After a change of model, newest first."""
        outdated = self.past.outdated
        for _ in range(min(len(outdated), RENEWALS_A_STEP)):
            if features := self._hindsight.features(Row(outdated[-1]).upload_id):
                self.past.renew(outdated[-1], features)
            outdated.pop()
        return bool(outdated)
