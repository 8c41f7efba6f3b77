"""Keeps events about one thing in their order, though several processes take them from several streams."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime

from copyhound_workers import keys, messages
from copyhound_workers.database import Database
from copyhound_workers.events import MalformedError
from copyhound_workers.queue import Entry, entries_of, is_answered, oldest_origin, position
from copyhound_workers.stages.stage import NotYetError

_LOOK_BACK = 64
"""Entries are taken in order, so those that other processes hold are among the last few."""


def wait_for_older(database: Database, entry: Entry, streams: Sequence[str]) -> None:
    """Until every older event has left these streams, whatever it is about."""
    for stream in streams:
        oldest = oldest_origin(database, [stream])
        if oldest and _place_in_line(stream, oldest) < _place_in_line(entry.stream, entry.id):
            raise NotYetError("older events are still being worked on")


def wait_for_predecessor(database: Database, entry: Entry, related: Callable[[Entry], bool]) -> None:
    """Until the last related entry before this one is answered. That one waits for its own."""
    earlier = entries_of(database, entry.stream, "-", f"({entry.id}", _LOOK_BACK)
    if (predecessor := next(filter(related, earlier), None)) and not is_answered(database, predecessor):
        raise NotYetError("another process has an earlier request about this reference")


def time_of_update(database: Database, entry: Entry, reference_id: str) -> datetime:
    """Within a millisecond, imports count as first. But an update follows its registration in any stream."""
    if entry.stream == keys.BULK:
        millisecond = str(position(entry.id)[0])
        for other in entries_of(database, keys.REFERENCES, millisecond, millisecond):
            if isinstance(request_about(reference_id, other), messages.ReferenceRegistered):
                if not is_answered(database, other):
                    raise NotYetError("its registration came in the same millisecond")
                return other.time
    return entry.time


def request_about(reference_id: str, entry: Entry) -> messages.ReferenceMessage | None:
    with suppress(MalformedError):
        _, message = messages.parse(entry.fields.get(b"event"), entry.stream)
        if isinstance(message, messages.ReferenceMessage) and message.reference_id == reference_id:
            return message
    return None


def _place_in_line(stream: str, entry_id: str) -> tuple[int, int, int]:
    """Each stream numbers a millisecond's entries for itself. In a tie, later stages and imports go first."""
    milliseconds, sequence = position(entry_id)
    return milliseconds, {keys.BULK: 1, keys.REFERENCES: 2, keys.UPLOADS: 2}.get(stream, 0), sequence
