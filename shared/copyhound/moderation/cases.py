"""Cases: the matches that somebody may have to answer for, in queues that are read a page at a time."""

from collections.abc import Sequence
from typing import Generic, Literal, NamedTuple, TypeVar, get_args

from copyhound.catalogue.rights import Moment, Record
from copyhound.catalogue.store import Store
from copyhound.moderation.draft import Draft, load
from copyhound.moderation.evidence import Evidence, discard
from copyhound.moderation.keys import digest, earliest_first, largest_first, milliseconds
from copyhound.moderation.records import Cause
from copyhound.moderation.uploads import EXPIRY, expiry_key
from copyhound.verdicts import VerdictName

CASES = "cases"
QUEUE = "queue"
"""Holds each case once for every order, so that any page costs the same however many cases there are."""

Status = Literal["review", "violation", "decided", "closed"]
"""`closed` means undone without a decision: by a licence, a withdrawal or new bytes."""
Order = Literal["score", "oldest", "newest"]
_Item = TypeVar("_Item")


class Event(Record):
    """A change in the verdict on a case's pair."""

    revision: int
    at: Moment
    cause: Cause
    verdict: VerdictName
    reason: str | None = None
    decided_by: str | None = None
    note: str = ""


class Case(Record):
    id: str
    status: Status
    revision: int
    """The upload's latest revision, which a decision must name."""
    evidence: Evidence
    history: tuple[Event, ...]

    @property
    def reference_id(self) -> str:
        return self.evidence.match.reference_id

    @property
    def upload_id(self) -> str:
        return self.evidence.upload.upload_id

    def position(self, order: Order) -> str:
        """Where it stands in a queue. Cases of one score come oldest first."""
        changed_at = self.history[-1].at
        if order == "newest":
            return largest_first(milliseconds(changed_at)) + self.id
        by_age = earliest_first(changed_at) + self.id
        return largest_first(round(self.evidence.match.score * 1e6)) + by_age if order == "score" else by_age


class Group(NamedTuple):
    reference_id: str
    size: int


class Page(NamedTuple, Generic[_Item]):
    items: Sequence[_Item]
    after: str | None
    """What to pass for the next page; None on the last."""


def _prefix(status: Status, order: Order, reference_id: str | None = None) -> str:
    return f"{status} {order} " if reference_id is None else f"{status} of {digest(reference_id)} "


def _queue_keys(case: Case | None) -> set[str]:
    if case is None:
        return set()
    orders: tuple[Order, ...] = ("score", "oldest", "newest")
    of_reference = _prefix(case.status, "score", case.reference_id) + case.position("score")
    return {of_reference, *(_prefix(case.status, order) + case.position(order) for order in orders)}


def _resize(draft: Draft, case: Case, change: int) -> None:
    """Keep the size of the case's group, and the group's place among the largest."""
    name = digest(case.reference_id)
    size_key = f"{case.status} size {name}"
    before = int(draft.read(QUEUE, size_key) or 0)
    draft.delete(QUEUE, f"{case.status} groups {largest_first(before)}{name}")
    draft.delete(QUEUE, size_key)
    if size := before + change:
        draft.put(QUEUE, size_key, str(size))
        draft.put(QUEUE, f"{case.status} groups {largest_first(size)}{name}", f"{size} {case.reference_id}")


def replace(draft: Draft, old: Case | None, new: Case | None) -> None:
    """Open, change or delete a case, with its places in the queues."""
    for key in _queue_keys(old) - _queue_keys(new):
        draft.delete(QUEUE, key)
    if (old and old.status) != (new and new.status):
        for case, change in ((old, -1), (new, 1)):
            if case:
                _resize(draft, case, change)
    if new:
        for key in _queue_keys(new) - _queue_keys(old):
            draft.put(QUEUE, key, new.id)
        draft.put(CASES, new.id, new)
        draft.put(EXPIRY, expiry_key(new.evidence.kept_until, "case", new.id), new.id)
    elif old:
        # The previews go first: a crash then leaves a record to delete again, never a stray picture.
        discard(draft.store, old.id)
        draft.delete(CASES, old.id)
        draft.delete(EXPIRY, expiry_key(old.evidence.kept_until, "case", old.id))


class Cases:
    """Reads the cases. Only the ledger changes them."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, case_id: str) -> Case | None:
        return next(iter(self.read([case_id])), None)

    def read(self, case_ids: Sequence[str]) -> list[Case]:
        return load(self._store, CASES, list(case_ids), Case)

    def count(self, status: Status, reference_id: str | None = None) -> int:
        return self._store.count(QUEUE, _prefix(status, "score", reference_id))

    def counts(self, reference_id: str | None = None) -> dict[Status, int]:
        return {status: self.count(status, reference_id) for status in get_args(Status)}

    def page(
        self,
        status: Status = "review",
        order: Order = "score",
        reference_id: str | None = None,
        after: str = "",
        limit: int = 50,
    ) -> Page[Case]:
        """The cases of one reference always come by score."""
        page = self._values(_prefix(status, order, reference_id), after, limit)
        return Page(self.read(page.items), page.after)

    def groups(self, status: Status = "review", after: str = "", limit: int = 50) -> Page[Group]:
        """The references that have such cases, those with the most first."""
        page = self._values(f"{status} groups ", after, limit)
        split = (value.partition(" ") for value in page.items)
        return Page([Group(reference_id, int(size)) for size, _, reference_id in split], page.after)

    def _values(self, prefix: str, after: str, limit: int) -> Page[str]:
        rows = self._store.page(QUEUE, prefix, prefix + after, limit + 1)
        last = rows[limit - 1][0].removeprefix(prefix) if len(rows) > limit else None
        return Page([value for _, value in rows[:limit]], last)
