"""Parts of keys. A store orders keys as text, so numbers have a fixed width."""

import hashlib
import json
from datetime import datetime

TIME_WIDTH = 15


def digest(*parts: str) -> str:
    """A short name, safe in any key, blob name or URL, for texts that users chose."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def milliseconds(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)


def earliest_first(moment: datetime) -> str:
    return f"{milliseconds(moment):0{TIME_WIDTH}d}"


def largest_first(number: int) -> str:
    return f"{10**TIME_WIDTH - 1 - number:0{TIME_WIDTH}d}"
