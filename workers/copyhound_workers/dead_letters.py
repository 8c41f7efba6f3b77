"""What could not be understood or done: written with its reason, listed, and sent again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import BaseModel, Field

from copyhound.errors import CopyhoundError
from copyhound_workers import events, keys
from copyhound_workers.database import Append, Database

KIND = "message.dead.v1"


class DeadLetter(BaseModel, frozen=True):
    """The entry's field `original` holds the event that a replay sends."""

    stream: str = Field(description="Where a replay sends it, after the prefix.")
    entry_id: str
    reason: str
    upload_id: str | None = None
    reference_id: str | None = None

    def entry(self, original: bytes | None) -> Append:
        fields: dict[str, str | bytes] = {"event": events.wrap(KIND, self.model_dump_json())}
        if original is not None and len(original) <= events.MOST_BYTES:
            fields["original"] = original
        return Append(keys.DEAD, fields, "dead")


@dataclass(frozen=True)
class Stored:
    id: str
    letter: DeadLetter
    original: bytes | None


def stored(database: Database, first: str = "-", last: str = "+") -> Iterator[Stored]:
    """Oldest first. Letters written meanwhile are left out, or replaying them all might never end."""
    key = database.key(keys.DEAD)
    for newest, _ in database.redis.xrevrange(key, last, first, 1):
        while entries := database.redis.xrange(key, first, newest, 200):
            for entry_id, fields in entries:
                event = events.Event.model_validate_json(fields[b"event"])
                yield Stored(
                    entry_id.decode(), DeadLetter.model_validate(event.data), fields.get(b"original")
                )
            first = "(" + entries[-1][0].decode()


def find(database: Database, letter_id: str) -> Stored:
    if re.fullmatch(r"[0-9]{1,19}-[0-9]{1,19}", letter_id):
        for found in stored(database, letter_id, letter_id):
            return found
    raise CopyhoundError(f"no dead letter has the id {letter_id!r}")


def replay(database: Database, dead: Stored) -> None:
    if dead.original is None:
        raise CopyhoundError(f"{dead.id} holds no event to send again")
    append = [Append(dead.letter.stream, {"event": dead.original})]
    database.step("replay", {"id": dead.id, "append": append})


def discard(database: Database, dead: Stored) -> None:
    database.redis.xdel(database.key(keys.DEAD), dead.id)
