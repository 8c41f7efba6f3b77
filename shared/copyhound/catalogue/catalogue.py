"""Registering, changing and withdrawing references. Each change is one transaction of the store."""

import json
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self
from uuid import uuid4

from pydantic import TypeAdapter, ValidationError

from copyhound.catalogue.claims import RivalSearch, Shortlist, record_claim, same_claim
from copyhound.catalogue.follower import IndexFollower
from copyhound.catalogue.references import Answer, Reference, Refusal, Request, Stamp
from copyhound.catalogue.rights import LONGEST_NAME, Name, Rights
from copyhound.catalogue.sqlite import SqliteStore
from copyhound.catalogue.store import ConflictError, Store, Transaction, commit_with_retries, records
from copyhound.catalogue.works import Works
from copyhound.errors import CopyhoundError, FeaturelessError, UnreadableError
from copyhound.files import CATALOGUE_FILE
from copyhound.methods.cnn import Classifier, load_classifier
from copyhound.verification.subjects import Subject

FORMAT = "1"
ABOUT = "about"
"""The catalogue's format and identity."""
REFERENCES = "references"
HELD = "held"
"""The ids of references that wait for a person."""
WITHDRAWN = "withdrawn"
"""The stamp of each withdrawal, kept so that no older registration undoes it."""

_NAME = TypeAdapter(Name)
_OUTDATED = "a later request for this reference was already applied"
_UNKNOWN = "no reference has this id"


class Catalogue:
    """A request that cannot be granted is answered with `refused` and a reason. It raises nothing."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.works = Works(store)
        keys = [(ABOUT, "format"), (ABOUT, "identity")]
        if store.read(ABOUT, ["format"]) == [None]:
            with suppress(ConflictError):
                store.commit(Transaction(dict.fromkeys(keys), {keys[0]: FORMAT, keys[1]: uuid4().hex}))
        version, identity = store.read(ABOUT, ["format", "identity"])
        if version != FORMAT:
            raise CopyhoundError(f"this catalogue has format {version}, which needs another copyhound")
        self.identity = str(identity)

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / CATALOGUE_FILE).is_file()

    @classmethod
    def open(cls, folder: str | PathLike[str], *, create: bool = False) -> Self:
        """The catalogue in a local folder. `create` starts one if the folder is absent or empty."""
        folder = Path(folder)
        if not cls.exists(folder):
            if not create:
                raise CopyhoundError(f"{folder} is not a catalogue: `copyhound register` makes one")
            if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
                raise CopyhoundError(f"{folder} exists, and is neither a catalogue nor an empty folder")
        return cls(SqliteStore(folder))

    @property
    def folder(self) -> Path | None:
        """Where a local catalogue lies."""
        return self.store.folder if isinstance(self.store, SqliteStore) else None

    def __reduce__(self) -> tuple[Callable[[Path], "Catalogue"], tuple[Path]]:
        """A helper process opens the same folder for itself."""
        if self.folder is None:
            raise CopyhoundError("only a local catalogue can be used by several jobs")
        return Catalogue.open, (self.folder,)

    @cached_property
    def follower(self) -> IndexFollower:
        return IndexFollower(self, self.folder / "index" if self.folder else None)

    def __len__(self) -> int:
        """Held references count too."""
        return self.store.count(REFERENCES)

    def __iter__(self) -> Iterator[Reference]:
        return self.search()

    def search(self, text: str = "", after: str = "") -> Iterator[Reference]:
        """In order of id, those whose id, title or holder contains the text, in any case."""
        wanted = text.casefold()
        as_stored = json.dumps(wanted, ensure_ascii=False)[1:-1]
        for _, value in records(self.store, REFERENCES, after=after):
            if as_stored not in value.casefold():  # Far cheaper than parsing the record.
                continue
            reference = Reference.model_validate_json(value)
            names = (reference.id, reference.rights.title, reference.rights.holder)
            if any(name and wanted in name.casefold() for name in names):
                yield reference

    def conflicts(self) -> list[Reference]:
        return list(self.references(key for key, _ in records(self.store, HELD)).values())

    def withdrawals(self) -> Iterator[tuple[str, Stamp]]:
        return ((key, Stamp.model_validate_json(value)) for key, value in records(self.store, WITHDRAWN))

    def references(self, ids: Iterable[str], guard: Transaction | None = None) -> dict[str, Reference]:
        """Those that exist. With `guard`, that transaction commits only if none has changed since."""
        keys = list(ids)
        values = dict(zip(keys, self.store.read(REFERENCES, keys), strict=True))
        if guard:
            guard.expected.update({(REFERENCES, key): value for key, value in values.items()})
        return {key: Reference.model_validate_json(value) for key, value in values.items() if value}

    def get(self, reference_id: str) -> Reference | None:
        return self.references([reference_id]).get(reference_id)

    def pictures(self, ids: Iterable[str]) -> dict[str, str]:
        """The SHA-256 of the picture of each reference that is neither withdrawn nor held."""
        # Most uploads ask for this, so the rights are left unparsed.
        keys = list(ids)
        found = zip(keys, self.store.read(REFERENCES, keys), strict=True)
        stored = ((key, json.loads(value)) for key, value in found if value)
        return {key: record["sha256"] for key, record in stored if not record["conflicts"]}

    def subject(self, reference_id: str) -> Subject | None:
        """What uploads are verified against; None for a reference that is withdrawn or held."""
        sha256 = self.pictures([reference_id]).get(reference_id)
        return self.works.subject(sha256) if sha256 else None

    def shortlist_without(self, ids: Container[str]) -> Shortlist:
        return lambda features: [c for c in self.follower.search(features) if c.reference_id not in ids]

    def classifier(self) -> Classifier | None:
        """The `cnn` method, if it was trained for this catalogue."""
        return load_classifier(self.store, lambda key: found.sha256 if (found := self.get(key)) else None)

    def register(
        self, reference_id: str, data: bytes, rights: Rights | None = None, request: Request | None = None
    ) -> Answer:
        """Describe a picture file and enrol it."""
        request = request or Request()
        try:
            sha256 = self.works.deposit(data)
        except (UnreadableError, FeaturelessError) as error:
            return self.refuse(reference_id, str(error), request)
        return self.enrol(reference_id, sha256, rights, request)

    def enrol(
        self,
        reference_id: str,
        sha256: str,
        rights: Rights | None = None,
        request: Request | None = None,
        shortlist: Shortlist | None = None,
    ) -> Answer:
        """Register a picture that `works.deposit` has stored. A known id keeps the rights not given here.

        Other holders' works that it may copy come from `shortlist`, by default this catalogue's own index.
        """
        asked, given, search = request or Request(), rights or Rights(), RivalSearch(self, shortlist)
        try:
            _NAME.validate_python(reference_id)
        except ValidationError:
            raise CopyhoundError(f"a reference's id is text of 1 to {LONGEST_NAME} characters") from None

        def change(old: Reference | None, transaction: Transaction) -> Reference:
            withdrawal = self._outlive_withdrawal(reference_id, asked, transaction)
            stamp = (old.stamp if old else withdrawal or asked).followed_by(asked)
            merged = old.rights.changed_by(given) if old else given
            if old and old.sha256 == sha256:
                new = old.model_copy(update={"rights": merged, "stamp": stamp})
            else:
                since = asked.requested_at
                new = Reference(
                    id=reference_id, sha256=sha256, rights=merged, registered_at=since, stamp=stamp
                )
            return _with_conflicts(old, new, search, transaction)

        return self._apply(reference_id, asked, change)

    def update(
        self,
        reference_id: str,
        changes: Rights,
        request: Request | None = None,
        shortlist: Shortlist | None = None,
    ) -> Answer:
        """Change the rights that are given. A new holder's claim is checked as in `enrol`."""
        asked, search = request or Request(), RivalSearch(self, shortlist)

        def change(old: Reference | None, transaction: Transaction) -> Reference:
            if old is None:
                raise Refusal(_UNKNOWN)
            new = old.model_copy(
                update={"rights": old.rights.changed_by(changes), "stamp": old.stamp.followed_by(asked)}
            )
            return _with_conflicts(old, new, search, transaction)

        return self._apply(reference_id, asked, change)

    def withdraw(self, reference_id: str, request: Request | None = None) -> Answer:
        """An unknown id is withdrawn too, since its registration may still be waiting in an import."""
        asked = request or Request()

        def change(old: Reference | None, transaction: Transaction) -> None:
            earlier = old.stamp if old else self._withdrawal(reference_id, transaction) or asked
            stamp = earlier.followed_by(earlier if asked.precedes(earlier) else asked)
            transaction.writes[WITHDRAWN, reference_id] = stamp.model_dump_json()

        return self._apply(reference_id, asked, change)

    def settle(self, reference_id: str, *, accept: bool, by: str, request: Request | None = None) -> Answer:
        """End a conflict: the held reference starts matching, or is withdrawn."""
        asked = request or Request()

        def change(old: Reference | None, transaction: Transaction) -> Reference | None:
            if old is None or not old.held:
                raise Refusal("no conflict is open for this id")
            if accept:
                return old.model_copy(update={"conflicts": (), "settled_by": by})
            transaction.writes[WITHDRAWN, reference_id] = old.stamp.followed_by(asked).model_dump_json()
            return None

        return self._apply(reference_id, asked, change, ordered=False)

    def restore(self, reference: Reference, peers: Container[str] = ()) -> Answer:
        """Take in another catalogue's record, once its picture is deposited.

        Its conflicts with `peers`, the references that come with it, were looked for there.
        """
        search = RivalSearch(self, self.shortlist_without(peers))

        def change(old: Reference | None, transaction: Transaction) -> Reference:
            self._outlive_withdrawal(reference.id, reference.stamp, transaction)
            if old and old.sha256 != reference.sha256:
                raise Refusal("another picture already has this id")
            if old and old.stamp == reference.stamp:
                return old
            conflicts = tuple(dict.fromkeys(reference.conflicts + search.rivals(reference, transaction)))
            return reference.model_copy(update={"conflicts": conflicts})

        return self._apply(reference.id, Request(**dict(reference.stamp)), change)

    def refuse(self, reference_id: str, reason: str, request: Request | None = None) -> Answer:
        """Answer a request that failed before it came here, such as one whose picture is gone."""

        def change(*_: object) -> None:
            raise Refusal(reason)

        return self._apply(reference_id, request or Request(), change, ordered=False)

    def _apply(
        self,
        reference_id: str,
        request: Request,
        change: Callable[[Reference | None, Transaction], Reference | None],
        *,
        ordered: bool = True,
    ) -> Answer:
        """Commit a change with its log entry, its announcement and the acknowledgement of its request."""

        def prepare(transaction: Transaction) -> Answer:
            old = self.references([reference_id], transaction).get(reference_id)
            answer = {"reference_id": reference_id, "request_id": request.request_id}
            try:
                if ordered and old and request.precedes(old.stamp):
                    raise Refusal(_OUTDATED)
                new = change(old, transaction)
            except Refusal as refusal:
                answer |= {"outcome": "refused", "reason": str(refusal)}
            else:
                _write(transaction, reference_id, old, new)
                answer["outcome"] = "removed" if new is None else "held" if new.held else "indexed"
                if new and new.held:
                    answer["reason"] = f"it copies another holder's work: {', '.join(new.conflicts)}"
            result = Answer.model_validate(answer)
            transaction.announcements.append(result.announcement())
            transaction.receipt = request.receipt
            return result

        return commit_with_retries(self.store, prepare)

    def _withdrawal(self, reference_id: str, guard: Transaction) -> Stamp | None:
        (value,) = self.store.read(WITHDRAWN, [reference_id])
        guard.expected[WITHDRAWN, reference_id] = value
        return Stamp.model_validate_json(value) if value else None

    def _outlive_withdrawal(self, reference_id: str, stamp: Stamp, guard: Transaction) -> Stamp | None:
        withdrawal = self._withdrawal(reference_id, guard)
        if withdrawal and not withdrawal.precedes(stamp):
            raise Refusal("the reference was withdrawn by a request that is not older than this one")
        return withdrawal


def _with_conflicts(
    old: Reference | None, new: Reference, search: RivalSearch, guard: Transaction
) -> Reference:
    """A claim that stands keeps its conflicts, or its settlement. A new one is searched for."""
    if old and same_claim(old, new):
        return new
    return new.model_copy(update={"conflicts": search.rivals(new, guard), "settled_by": None})


def _write(transaction: Transaction, key: str, old: Reference | None, new: Reference | None) -> None:
    transaction.writes[REFERENCES, key] = new.model_dump_json(exclude_none=True) if new else None
    transaction.writes[HELD, key] = "held" if new and new.held else None
    if new:
        transaction.writes[WITHDRAWN, key] = None
        record_claim(transaction, old, new)
    # A repeated request moves only the stamp, which is no news to those who follow the log.
    before, after = (side and side.model_dump(exclude={"stamp"}) for side in (old, new))
    if before != after:
        transaction.changed.append(key)
