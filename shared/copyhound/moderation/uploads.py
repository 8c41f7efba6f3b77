"""The table of uploads, and the promise that revisions never restart."""

from datetime import datetime

from pydantic import TypeAdapter

from copyhound.catalogue.rights import Record
from copyhound.catalogue.store import Store
from copyhound.errors import CopyhoundError
from copyhound.moderation.draft import Draft
from copyhound.moderation.keys import digest, earliest_first
from copyhound.moderation.packing import pack, unpack
from copyhound.moderation.records import Erasure, Standing

FORMAT = 1
UPLOADS = "uploads"
MATCHES = "matches"
"""The ids of the uploads that have a pair with each reference."""
EXPIRY = "expiry"
"""What to look at when, for everything that outlives its fingerprints."""
LEDGER = "ledger"

_ENTRY: TypeAdapter[Standing | Erasure] = TypeAdapter(Standing | Erasure)


class Counters(Record):
    format: int
    epoch: int = 0
    """The part of the table of past uploads that is open for writing."""
    revision_floor: int = 0
    """The highest revision of any forgotten upload. Unknown ids count on from it, in case they are one."""


def counters(draft: Draft) -> Counters:
    stored = draft.get(LEDGER, "counters", Counters) or Counters(format=FORMAT)
    if stored.format != FORMAT:
        raise CopyhoundError(f"these verdicts have format {stored.format}, which needs another copyhound")
    return stored


def set_counters(draft: Draft, **changes: int) -> None:
    draft.put(LEDGER, "counters", counters(draft).model_copy(update=changes))


def _parse(value: str | None) -> Standing | Erasure | None:
    return _ENTRY.validate_json(unpack(value)) if value else None


def entry(draft: Draft, upload_id: str) -> Standing | Erasure | None:
    return _parse(draft.read(UPLOADS, upload_id))


def standing(store: Store, upload_id: str) -> Standing | None:
    found = _parse(store.read(UPLOADS, [upload_id])[0])
    return found if isinstance(found, Standing) else None


def replace(
    draft: Draft, upload_id: str, old: Standing | Erasure | None, new: Standing | Erasure | None
) -> None:
    before, after = (side.pairs.keys() if isinstance(side, Standing) else set[str]() for side in (old, new))
    for reference_id in before - after:
        draft.delete(MATCHES, digest(reference_id) + upload_id)
    for reference_id in after - before:
        draft.put(MATCHES, digest(reference_id) + upload_id, upload_id)
    if new:
        draft.put(UPLOADS, upload_id, pack(new.model_dump_json(exclude_defaults=True)))
    elif old:
        draft.delete(UPLOADS, upload_id)
        if old.revision > counters(draft).revision_floor:
            set_counters(draft, revision_floor=old.revision)


def expiry_key(moment: datetime, kind: str, name: str) -> str:
    return f"{earliest_first(moment)} {kind} {digest(name)}"
