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

from copyhound import pipeline
from copyhound.catalogue.follower import IndexFollower
from copyhound.catalogue.references import MOSTLY, Answer, Reference, Request, Stamp
from copyhound.catalogue.rights import Name, Rights
from copyhound.catalogue.sqlite import DATABASE, SqliteStore
from copyhound.catalogue.store import (
    Announcement,
    ConflictError,
    Store,
    Transaction,
    commit_with_retries,
    records,
)
from copyhound.catalogue.works import Works
from copyhound.errors import CopyhoundError, FeaturelessError, UnreadableError
from copyhound.findings import REVIEW_SCORE, VIOLATION_SCORE, Candidate, Finding
from copyhound.fingerprint.features import Features
from copyhound.methods.cnn import Classifier, load_classifier
from copyhound.pictures import Picture
from copyhound.verification.subjects import Subject

FORMAT = "1"
ABOUT = "about"
"""The catalogue's format and identity."""
REFERENCES = "references"
HELD = "held"
"""The ids of references that wait for a person."""
WITHDRAWN = "withdrawn"
"""The stamp of each withdrawal, kept so that no older registration undoes it."""
HOLDERS = "holders"
"""Every holder ever named. While there is only one, no registration needs a search for conflicts."""

Shortlist = Callable[[Features], list[Candidate]]
_NAME = TypeAdapter(Name)
_OUTDATED = "a later request for this reference was already applied"
_UNKNOWN = "no reference has this id"


class _Refusal(Exception):  # noqa: N818 - it becomes an answer, and never leaves this module
    """Why a request changes nothing."""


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
        return (folder / DATABASE).is_file()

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

    def subject(self, reference_id: str) -> Subject | None:
        """What uploads are verified against; None for a reference that is withdrawn or held."""
        # Most uploads ask for this, so the rights are left unparsed.
        (value,) = self.store.read(REFERENCES, [reference_id])
        record = json.loads(value) if value else None
        return self.works.subject(record["sha256"]) if record and not record["conflicts"] else None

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
        asked, given = request or Request(), rights or Rights()
        try:
            _NAME.validate_python(reference_id)
        except ValidationError:
            raise CopyhoundError("a reference's id is text of 1 to 1024 characters") from None

        def change(old: Reference | None, transaction: Transaction) -> Reference:
            withdrawal = self._outlive_withdrawal(reference_id, asked, transaction)
            stamp = (old.stamp if old else withdrawal or asked).followed_by(asked)
            merged = old.rights.changed_by(given) if old else given
            if old and old.sha256 == sha256 and old.rights.holder == merged.holder:
                return old.model_copy(update={"rights": merged, "stamp": stamp})
            new = Reference(
                id=reference_id,
                sha256=sha256,
                rights=merged,
                registered_at=old.registered_at if old and old.sha256 == sha256 else asked.requested_at,
                stamp=stamp,
            )
            return new.model_copy(update={"conflicts": self._rivals(new, shortlist)})

        return self._apply(reference_id, asked, change)

    def update(self, reference_id: str, changes: Rights, request: Request | None = None) -> Answer:
        """Change the rights that are given, without describing the picture again."""
        asked = request or Request()

        def change(old: Reference | None, _: Transaction) -> Reference:
            if old is None:
                raise _Refusal(_UNKNOWN)
            return old.model_copy(
                update={"rights": old.rights.changed_by(changes), "stamp": old.stamp.followed_by(asked)}
            )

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
                raise _Refusal("no conflict is open for this id")
            if accept:
                return old.model_copy(update={"conflicts": (), "settled_by": by})
            transaction.writes[WITHDRAWN, reference_id] = old.stamp.followed_by(asked).model_dump_json()
            return None

        return self._apply(reference_id, asked, change, ordered=False)

    def restore(self, reference: Reference, peers: Container[str] = ()) -> Answer:
        """Take in another catalogue's record, once its picture is deposited.

        Its conflicts with `peers`, the references that come with it, were looked for there.
        """

        def strangers(features: Features) -> list[Candidate]:
            return [found for found in self.follower.search(features) if found.reference_id not in peers]

        def change(old: Reference | None, transaction: Transaction) -> Reference:
            self._outlive_withdrawal(reference.id, reference.stamp, transaction)
            if old and old.sha256 != reference.sha256:
                raise _Refusal("another picture already has this id")
            if old and old.stamp == reference.stamp:
                return old
            conflicts = reference.conflicts + self._rivals(reference, strangers)
            return reference.model_copy(update={"conflicts": conflicts})

        return self._apply(reference.id, Request(**dict(reference.stamp)), change)

    def refuse(self, reference_id: str, reason: str, request: Request | None = None) -> Answer:
        """Answer a request that failed before it came here, such as one whose picture is gone."""

        def change(*_: object) -> None:
            raise _Refusal(reason)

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
                    raise _Refusal(_OUTDATED)
                new = change(old, transaction)
            except _Refusal as refusal:
                answer |= {"outcome": "refused", "reason": str(refusal)}
            else:
                _write(transaction, reference_id, old, new)
                answer["outcome"] = "removed" if new is None else "held" if new.held else "indexed"
                if new and new.held:
                    answer["reason"] = f"it copies another holder's work: {', '.join(new.conflicts)}"
            result = Answer.model_validate(answer)
            data = result.model_dump_json(exclude={"outcome"}, exclude_none=True)
            transaction.announcements.append(Announcement(f"reference.{result.outcome}.v1", data))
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
            raise _Refusal("the reference was withdrawn by a request that is not older than this one")
        return withdrawal

    def _rivals(self, new: Reference, shortlist: Shortlist | None) -> tuple[str, ...]:
        """The other holders' references that a new one copies. A copy of free content is refused."""
        claimant = _claimant(new)
        if all(holder == claimant for holder, _ in self.store.page(HOLDERS, limit=2)):
            return ()
        pixels = self.works.pixels(new.sha256)
        features = pipeline.upload_features(Picture.of(pixels))
        candidates = (shortlist or self.follower.search)(features)
        known = self.references(candidate.reference_id for candidate in candidates)
        others = {key for key, r in known.items() if key != new.id and _claimant(r) not in (None, claimant)}
        findings = pipeline.verify(
            Subject(features, lambda _: pixels),
            [candidate for candidate in candidates if candidate.reference_id in others],
            self.subject,
        )
        copied = [finding for finding in findings if finding.score >= REVIEW_SCORE]
        for finding in copied:
            if known[finding.reference_id].rights.free and _is_mostly(finding):
                raise _Refusal(f"it is free content, which nobody can claim: {finding.reference_id}")
        return tuple(f.reference_id for f in copied if not known[f.reference_id].rights.free)


def _is_mostly(finding: Finding) -> bool:
    region = finding.upload_region
    return finding.score >= VIOLATION_SCORE and region is not None and region.coverage >= MOSTLY


def _claimant(reference: Reference) -> str | None:
    """Whose a work is, as a key of the table of holders. Free content is everybody's."""
    if reference.rights.free:
        return "free"
    return reference.rights.holder and f"holder:{reference.rights.holder}"


def _write(transaction: Transaction, key: str, old: Reference | None, new: Reference | None) -> None:
    transaction.writes[REFERENCES, key] = new.model_dump_json(exclude_none=True) if new else None
    transaction.writes[HELD, key] = "held" if new and new.held else None
    if new:
        transaction.writes[WITHDRAWN, key] = None
        if claimant := _claimant(new):
            transaction.writes[HOLDERS, claimant] = "named"
    # A repeated request moves only the stamp, which is no news to those who follow the log.
    before, after = (side and side.model_dump(exclude={"stamp"}) for side in (old, new))
    if before != after:
        transaction.changed.append(key)
