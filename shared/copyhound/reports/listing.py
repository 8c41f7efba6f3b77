"""A catalogue's references as a table, as CSV or as JSON lines."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime

from copyhound.catalogue import Licence, Reference
from copyhound.catalogue.rights import now
from copyhound.reports.rows import csv_lines
from copyhound.text import for_terminal

DETAILS = ("title", "holder", "holder_accounts", "published_at", "licences", "paused_until", "conflicts")
COLUMNS = ("id", "state", *DETAILS, "registered_at", "sha256")


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}".replace("T00:00:00Z", "") if moment else ""


def _licence(licence: Licence) -> str:
    ends = {"from": licence.since, "until": licence.until}
    return " ".join([licence.uploader, *(f"{word} {_time(end)}" for word, end in ends.items() if end)])


def _state(reference: Reference) -> str:
    rights = reference.rights
    states = {
        "held": reference.held,
        "paused": rights.is_paused(now()),
        "shadow": rights.shadow,
        "free": rights.free,
    }
    return next((name for name, applies in states.items() if applies), "active")


def _cells(reference: Reference) -> dict[str, str]:
    rights = reference.rights
    return {
        "id": reference.id,
        "state": _state(reference),
        "title": rights.title or "",
        "holder": rights.holder or "",
        "holder_accounts": "; ".join(rights.holder_accounts),
        "published_at": _time(rights.published_at),
        "licences": "; ".join(map(_licence, rights.licences)),
        "paused_until": _time(rights.paused_until),
        "conflicts": "; ".join(reference.conflicts),
        "registered_at": _time(reference.registered_at),
        "sha256": reference.sha256,
    }


def listing(references: Iterable[Reference], format_name: str) -> Iterator[str]:
    if format_name == "csv":
        yield csv_lines([COLUMNS])
    for reference in references:
        cells = _cells(reference)
        if format_name == "csv":
            yield csv_lines([cells.values()])
        elif format_name == "jsonl":
            yield json.dumps({"state": cells["state"], **reference.model_dump(mode="json")}) + "\n"
        else:
            yield for_terminal(f"{cells['state']:6}  {reference.id}") + "\n"
            yield from (
                for_terminal(f"{'':10}{name}: {cells[name]}") + "\n" for name in DETAILS if cells[name]
            )
