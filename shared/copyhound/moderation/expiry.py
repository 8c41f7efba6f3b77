"""Deleting what has outlived its time, so that the store does not grow for ever."""

from datetime import datetime
from functools import partial

from copyhound.catalogue.store import Store
from copyhound.moderation import cases, uploads
from copyhound.moderation.cases import CASES, Case
from copyhound.moderation.draft import Draft, transact
from copyhound.moderation.keys import earliest_first, milliseconds
from copyhound.moderation.past import PAST, Row
from copyhound.moderation.uploads import EXPIRY, UPLOADS, expiry_key

BATCH = 200


def expire(store: Store, now: datetime, past_since: datetime) -> int:
    rows = [Row(*row) for row in store.page(PAST, limit=BATCH)]
    old_rows = [row for row in rows if row.milliseconds <= milliseconds(past_since)]
    if old_rows:
        transact(store, partial(_drop_rows, rows=old_rows, now=now))
    due = [(key, name) for key, name in store.page(EXPIRY, limit=BATCH) if key < earliest_first(now)]
    for key, name in due:
        transact(store, partial(_drop_due, key=key, name=name, now=now))
    return len(old_rows) + len(due)


def _drop_rows(draft: Draft, rows: list[Row], now: datetime) -> None:
    draft.read_ahead(UPLOADS, [row.upload_id for row in rows])
    for row in rows:
        draft.delete(PAST, row.key)
        _drop_upload(draft, row.upload_id, now)


def _drop_due(draft: Draft, key: str, name: str, now: datetime) -> None:
    draft.delete(EXPIRY, key)
    if key.split()[1] == "case":
        cases.replace(draft, draft.get(CASES, name, Case), None)
    else:
        _drop_upload(draft, name, now)


def _drop_upload(draft: Draft, upload_id: str, now: datetime) -> None:
    """A record goes after its row in the past, and not before the time that it states."""
    entry = uploads.entry(draft, upload_id)
    if entry is None or draft.read(PAST, entry.past_key):
        return
    if entry.kept_until <= now:
        uploads.replace(draft, upload_id, entry, None)
    else:
        draft.put(EXPIRY, expiry_key(entry.kept_until, "upload", upload_id), upload_id)
