"""Entries of the streams, and their life in a consumer group.

An entry stays pending until a step answers it. Its consumer holds a lease on it, which is Redis's idle
time: a live consumer keeps resetting it, and any other may take an entry whose lease has run out.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from copyhound_workers import keys
from copyhound_workers.database import Append, Database

ORIGIN = b"origin"
"""The field of a job that holds the id of the event which started it."""
_EPOCH = datetime.fromtimestamp(0, UTC)


def position(entry_id: str | bytes) -> tuple[int, int]:
    milliseconds, sequence = (entry_id if isinstance(entry_id, str) else entry_id.decode()).split("-")
    return int(milliseconds), int(sequence)


def time_of(entry_id: str | bytes) -> datetime:
    return _EPOCH + timedelta(milliseconds=position(entry_id)[0])


@dataclass(frozen=True)
class Entry:
    stream: str
    id: str
    fields: Mapping[bytes, bytes]
    attempt: int = 0
    """How often it has been tried alone, this time included. 0 in its first batch."""

    @property
    def origin(self) -> str:
        is_job = self.stream in keys.JOB_STREAMS
        return self.fields[ORIGIN].decode() if is_job and ORIGIN in self.fields else self.id

    @property
    def time(self) -> datetime:
        """When Redis took it. Microseconds order the entries of one millisecond, an import's first."""
        rank = min(position(self.id)[1], 499) + (0 if self.stream == keys.BULK else 500)
        return time_of(self.id) + timedelta(microseconds=rank)

    def receipt(self, candidates: Sequence[str] = (), sequence: int = 0) -> str:
        """For a store transaction, which then fails if one of `candidates` changed after `sequence`."""
        return json.dumps(
            {"stream": self.stream, "id": self.id, "candidates": candidates, "sequence": sequence}
        )


class Consumer:
    def __init__(self, database: Database, name: str, lease_seconds: float) -> None:
        self._database = database
        self._name = name
        self._lease = round(lease_seconds * 1000)

    def read(self, streams: Sequence[str], count: int, seconds: float = 0) -> list[Entry]:
        """Up to `count` new entries of each stream, waiting that long for the first."""
        names = {self._database.key(stream): stream for stream in streams}
        replies = self._database.redis.xreadgroup(
            keys.GROUP, self._name, dict.fromkeys(names, ">"), count, round(seconds * 1000) or None
        )
        return [
            Entry(names[key.decode()], entry_id.decode(), fields)
            for key, entries in replies
            for entry_id, fields in entries
        ]

    def reclaim(self, streams: Sequence[str]) -> Entry | None:
        found = self._database.step(
            "reclaim", {"streams": streams, "lease": self._lease, "consumer": self._name}
        )
        if not found:
            return None
        stream, entry_id, fields, attempt = found
        return Entry(
            stream.decode(), entry_id.decode(), dict(zip(fields[::2], fields[1::2], strict=True)), attempt
        )

    def renew(self, entries: Iterable[Entry]) -> None:
        self._set_lease(entries, used=0)

    def release(self, entries: Iterable[Entry], seconds: float) -> None:
        """Let any consumer take them after that time, or after a whole lease if that is sooner."""
        self._set_lease(entries, used=max(self._lease - round(seconds * 1000), 0))

    def forgive(self, entry: Entry) -> None:
        if entry.attempt:
            self._database.step("forgive", {"stream": entry.stream, "id": entry.id, "attempt": entry.attempt})

    def hand_over(self, answers: Sequence[tuple[Entry, Sequence[Append]]]) -> None:
        if answers:
            moves = [{"stream": entry.stream, "id": entry.id, "append": append} for entry, append in answers]
            self._database.step("hand_over", moves)

    def _set_lease(self, entries: Iterable[Entry], used: int) -> None:
        if held := [{"stream": entry.stream, "id": entry.id} for entry in entries]:
            self._database.step("lease", {"entries": held, "consumer": self._name, "used": used})


def entries_of(
    database: Database, stream: str, first: str, last: str, most: int | None = None
) -> list[Entry]:
    """Those between two bounds, as XRANGE takes them, newest first."""
    found = database.redis.xrevrange(database.key(stream), last, first, most)
    return [Entry(stream, entry_id.decode(), fields) for entry_id, fields in found]


def is_answered(database: Database, entry: Entry) -> bool:
    key = database.key(entry.stream)
    (delivered,) = (g["last-delivered-id"] for g in database.groups(key) if g["name"] == keys.GROUP.encode())
    return position(entry.id) <= position(delivered) and not database.redis.xpending_range(
        key, keys.GROUP, entry.id, entry.id, 1
    )


def unanswered(database: Database, stream: str) -> dict[str, Entry | None]:
    """For each group of a stream, the oldest entry that it has not acknowledged."""
    key, oldest = database.key(stream), {}
    for group in database.groups(key):
        # What was pending may be answered by now, and then the search starts after the last delivery.
        first = database.redis.xpending(key, group["name"])["min"] if group["pending"] else None
        found = database.redis.xrange(key, first or b"(" + group["last-delivered-id"], "+", 1)
        entry = Entry(stream, found[0][0].decode(), found[0][1]) if found else None
        oldest[group["name"].decode(errors="replace")] = entry
    return oldest


def oldest_origin(database: Database, streams: Iterable[str]) -> str | None:
    """The id of the oldest event whose work still waits in one of these streams, given upstream first."""
    entries = (unanswered(database, stream).get(keys.GROUP) for stream in streams)
    return min((entry.origin for entry in entries if entry), key=position, default=None)
