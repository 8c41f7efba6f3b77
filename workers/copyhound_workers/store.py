"""The catalogue's store on Redis, for records and the log, and on S3, for blobs."""

import json
from collections.abc import Sequence

from copyhound.catalogue.store import Announcement, ConflictError, Transaction
from copyhound_workers import events, keys
from copyhound_workers.database import Append, Database
from copyhound_workers.objects import Objects


class AnsweredError(Exception):
    """Another worker has answered the entry that the receipt names. Nothing was written."""


class OutdatedShortlistError(Exception):
    """A candidate that the receipt names changed after it was shortlisted. Nothing was written."""


class RedisStore:
    """Its receipts come from `queue.Entry.receipt`."""

    def __init__(self, database: Database, objects: Objects) -> None:
        self._database = database
        self._redis = database.redis
        self._key = database.key
        self._objects = objects

    def read(self, table: str, keys: Sequence[str]) -> list[str | None]:
        values = self._redis.hmget(self._key.table(table), list(keys)) if keys else []
        return [None if value is None else value.decode() for value in values]

    def page(self, table: str, prefix: str = "", after: str = "", limit: int = 1000) -> list[tuple[str, str]]:
        lowest, highest = _range(prefix)
        if after.encode() >= prefix.encode():
            lowest = b"(" + after.encode()
        rows: list[tuple[str, str]] = []
        while wanted := limit - len(rows):
            found = self._redis.zrangebylex(self._key.order(table), lowest, highest, 0, wanted)
            names = [name.decode() for name in found]
            # A record may be deleted between the two reads, and a short page would read as the last one.
            values = zip(names, self.read(table, names), strict=True)
            rows += [(name, value) for name, value in values if value is not None]
            if len(found) < wanted:
                break
            lowest = b"(" + found[-1]
        return rows

    def count(self, table: str, prefix: str = "") -> int:
        return int(self._redis.zlexcount(self._key.order(table), *_range(prefix)))

    def commit(self, transaction: Transaction) -> int:
        outcome = self._database.step(
            "commit",
            {
                "receipt": json.loads(transaction.receipt or "false"),
                "expected": _records(transaction.expected),
                "writes": _records(transaction.writes),
                "changed": transaction.changed,
                "append": [publication(announcement) for announcement in transaction.announcements],
            },
        )
        if outcome == b"conflict":
            raise ConflictError("a record changed after it was read")
        if outcome == b"answered":
            raise AnsweredError(transaction.receipt)
        if outcome == b"outdated":
            raise OutdatedShortlistError(transaction.receipt)
        return int(outcome)

    def head(self) -> int:
        return int(self._redis.get(self._key(keys.HEAD)) or 0)

    def changes(self, after: int, limit: int = 1000) -> list[tuple[int, str]]:
        entries = self._redis.xrange(self._key(keys.LOG), f"{after + 1}-0", "+", limit)
        return [(int(entry_id.partition(b"-")[0]), fields[b"id"].decode()) for entry_id, fields in entries]

    def trim_log(self, through: int) -> None:
        self._redis.xtrim(self._key(keys.LOG), minid=f"{through + 1}-0", approximate=False)

    def read_blob(self, name: str) -> bytes | None:
        return self._objects.read(name)

    def write_blob(self, name: str, data: bytes) -> None:
        self._objects.write(name, data)

    def delete_blob(self, name: str) -> None:
        self._objects.delete(name)


def _range(prefix: str) -> tuple[bytes, bytes]:
    return b"[" + prefix.encode(), b"(" + prefix.encode() + b"\xff"  # No UTF-8 text has that byte.


def _records(records: dict[tuple[str, str], str | None]) -> list[tuple[str, str, str | bool]]:
    # Redis gives Lua `false` for a missing field.
    return [(table, key, False if value is None else value) for (table, key), value in records.items()]


def publication(announcement: Announcement) -> Append:
    kind = announcement.type.removeprefix(events.NAMESPACE)
    fields = {"event": events.wrap(kind, announcement.data)}
    if kind.startswith("verdict."):
        return Append(keys.VERDICTS, fields, f"verdict {json.loads(announcement.data).get('verdict')}")
    return Append(keys.CATALOGUE, fields)
