"""A store that reads another and keeps every change to itself."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from copyhound.catalogue.store import Announcement, ConflictError, Store, Transaction, records


class Sandbox:
    """The store below may go on changing: a record or a log's head that was read here stays as it was."""

    def __init__(self, below: Store, scratch: Store) -> None:
        """`scratch` takes the blobs, which may not fit in memory."""
        self._below = below
        self._scratch = scratch
        self._seen: dict[tuple[str, str], str | None] = {}
        self._written: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
        self._log: list[str] = []
        self._deleted_blobs: set[str] = set()
        self.announcements: list[Announcement] = []

    @cached_property
    def _base(self) -> int:
        return self._below.head()

    def read(self, table: str, keys: Sequence[str]) -> list[str | None]:
        unseen = [key for key in keys if (table, key) not in self._seen]
        self._seen.update(zip(((table, key) for key in unseen), self._below.read(table, unseen), strict=True))
        return [self._seen[table, key] for key in keys]

    def page(self, table: str, prefix: str = "", after: str = "", limit: int = 1000) -> list[tuple[str, str]]:
        written = self._written[table]
        own = [(k, v) for k, v in written.items() if v is not None and k.startswith(prefix) and k > after]
        others = (row for row in records(self._below, table, prefix, after) if row[0] not in written)
        return list(islice(heapq.merge(sorted(own), others), limit))

    def count(self, table: str, prefix: str = "") -> int:
        return sum(1 for _ in records(self, table, prefix))

    def commit(self, transaction: Transaction) -> int:
        if any(self.read(table, [key]) != [value] for (table, key), value in transaction.expected.items()):
            raise ConflictError("a record changed after it was read")
        for (table, key), value in transaction.writes.items():
            self._seen[table, key] = self._written[table][key] = value
        self._log += transaction.changed
        self.announcements += transaction.announcements
        return self.head()

    def head(self) -> int:
        return self._base + len(self._log)

    def changes(self, after: int, limit: int = 1000) -> list[tuple[int, str]]:
        if after < self._base:
            return [change for change in self._below.changes(after, limit) if change[0] <= self._base]
        return list(enumerate(self._log[after - self._base :][:limit], after + 1))

    def trim_log(self, through: int) -> None:
        """The log lasts no longer than the sandbox, so it is kept whole."""

    def read_blob(self, name: str) -> bytes | None:
        data = self._scratch.read_blob(name)
        return self._below.read_blob(name) if data is None and name not in self._deleted_blobs else data

    def write_blob(self, name: str, data: bytes) -> None:
        self._scratch.write_blob(name, data)

    def delete_blob(self, name: str) -> None:
        self._scratch.delete_blob(name)
        self._deleted_blobs.add(name)
