"""What a catalogue needs from storage. All logic sits above this, so each backend stays small."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from copyhound.errors import CopyhoundError

_Result = TypeVar("_Result")


class ConflictError(CopyhoundError):
    """A record changed after it was read. Nothing was written: read again and retry."""


@dataclass(frozen=True)
class Announcement:
    """News for the outside world, such as `verdict.issued.v1`, with its data as JSON."""

    type: str
    data: str


@dataclass
class Transaction:
    """Changes that take effect together or not at all. Records are addressed by (table, key)."""

    expected: dict[tuple[str, str], str | None] = field(default_factory=dict)
    """What each record must still hold; None means that it must not exist."""
    writes: dict[tuple[str, str], str | None] = field(default_factory=dict)
    """The new values; None deletes."""
    changed: list[str] = field(default_factory=list)
    """Ids of references to append to the log, each under the next sequence number."""
    announcements: list[Announcement] = field(default_factory=list)
    """Published with the commit by a backend that has listeners."""
    receipt: str | None = None
    """Names the message that this answers. A backend with a queue acknowledges it with the commit."""


class Store(Protocol):
    """Ordered tables of text records, a log of changed references, and blobs."""

    def read(self, table: str, keys: Sequence[str]) -> list[str | None]: ...

    def page(self, table: str, prefix: str = "", after: str = "", limit: int = 1000) -> list[tuple[str, str]]:
        """Keys and values in the byte order of the keys, which start with `prefix` and exceed `after`."""

    def count(self, table: str, prefix: str = "") -> int: ...

    def commit(self, transaction: Transaction) -> int:
        """Apply it durably and return the log's head, or raise ConflictError."""

    def head(self) -> int:
        """The latest sequence number; 0 if no reference was ever registered."""

    def changes(self, after: int, limit: int = 1000) -> list[tuple[int, str]]:
        """Sequence numbers and reference ids. A gap after `after` means that the log was trimmed."""

    def trim_log(self, through: int) -> None: ...

    def read_blob(self, name: str) -> bytes | None: ...

    def write_blob(self, name: str, data: bytes) -> None:
        """Whole or not at all. Names are made by copyhound, of letters, digits and `/._-`."""

    def delete_blob(self, name: str) -> None: ...


def records(store: Store, table: str, prefix: str = "", after: str = "") -> Iterator[tuple[str, str]]:
    """Every record with the prefix, read a page at a time."""
    while page := store.page(table, prefix, after):
        yield from page
        after = page[-1][0]


def commit_with_retries(store: Store, prepare: Callable[[Transaction], _Result]) -> _Result:
    """Let `prepare` fill a transaction, and start again whenever what it read has changed meanwhile."""
    while True:
        transaction = Transaction()
        result = prepare(transaction)
        with suppress(ConflictError):
            store.commit(transaction)
            return result
