"""The CloudEvents 1.0 envelope around every message."""

import codecs
import json
import uuid
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from copyhound.errors import CopyhoundError

NAMESPACE = "copyhound."
MOST_BYTES = 256 * 1024


class MalformedError(CopyhoundError):
    """A message that cannot be understood."""

    @classmethod
    def of(cls, error: ValidationError, within: str = "") -> "MalformedError":
        faults = (
            f"{'.'.join(filter(None, (within, *map(str, fault['loc'])))) or 'event'}: {fault['msg']}"
            for fault in error.errors()[:5]
        )
        return cls("; ".join(faults))


class Event(BaseModel, frozen=True, coerce_numbers_to_str=True):
    specversion: Literal["1.0"]
    id: str = Field(min_length=1, max_length=1024)
    source: str = Field(min_length=1)
    type: str
    data: dict[str, Any]


def wrap(kind: str, data: str, event_id: str | None = None) -> str:
    """`data` is JSON already, and goes in as it is."""
    envelope = {
        "specversion": "1.0",
        "id": event_id or str(uuid.uuid4()),
        "source": "/copyhound",
        "type": NAMESPACE + kind,
        "time": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "datacontenttype": "application/json",
    }
    return f'{json.dumps(envelope)[:-1]}, "data": {data}}}'


def without_mark(text: bytes) -> bytes:
    """Windows programs start UTF-8 with a byte order mark."""
    return text.removeprefix(codecs.BOM_UTF8)
