"""The fingerprints of recent uploads: a table that only grows at its end, and an index that follows it.

A key is an epoch, a time and the upload's id. Writers commit only while their epoch is open. So once
a reader has closed an epoch, it can read to that epoch's end and miss nothing, whatever the clocks say.
"""

import base64
from collections import OrderedDict, deque
from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from copyhound.catalogue.store import Store, records
from copyhound.fingerprint.features import FINGERPRINT_SCALE, Features
from copyhound.fingerprint.shapes import FINGERPRINT_LENGTH
from copyhound.hashing import shipped_hasher
from copyhound.moderation import uploads
from copyhound.moderation.draft import Draft, transact
from copyhound.moderation.keys import TIME_WIDTH, earliest_first, milliseconds
from copyhound.shortlist.index import FLAT, Index

PAST = "past"
NOTHING = "-"
"""The row of an upload without fingerprints. It still times the upload's expiry."""
FORMAT = 2
_EPOCH_WIDTH = 12
_STEP = round(FINGERPRINT_SCALE / FINGERPRINT_LENGTH**0.5 / 3)
"""A third of a number's standard deviation, which loses least with 16 levels."""


class Row(NamedTuple):
    key: str
    value: str = NOTHING

    @property
    def milliseconds(self) -> int:
        return int(self.key[_EPOCH_WIDTH : _EPOCH_WIDTH + TIME_WIDTH])

    @property
    def upload_id(self) -> str:
        return self.key[_EPOCH_WIDTH + TIME_WIDTH :]

    @property
    def sequence(self) -> int:
        """How much of the catalogue the upload was checked against."""
        return int(self.value.partition(" ")[0])

    def features(self, model: str) -> Features | None:
        """Only what an exact search needs, and only if this model made it, in today's format."""
        _, _, described = self.value.partition(" ")
        made_by, _, encoded = described.partition(" ")
        if made_by != _maker(model):
            return None
        pairs = np.frombuffer(base64.b64decode(encoded), np.uint8).reshape(-1, FINGERPRINT_LENGTH // 2)
        levels = np.hstack([pairs >> 4, pairs & 15]).view(np.int8)
        codes = np.zeros((len(pairs), shipped_hasher().bits // 8), np.uint8)
        return Features.for_search(model, (levels - 8) * _STEP + _STEP // 2, codes)


def _maker(model: str) -> str:
    return f"{model}/{FORMAT}"


def encode(features: Features, sequence: int) -> str:
    """Four bits a number, and no codes: the rows only choose which uploads to fetch and verify."""
    if not features:
        return NOTHING
    high, low = np.hsplit(((features.fingerprints // _STEP).clip(-8, 7) + 8).astype(np.uint8), 2)
    return f"{sequence} {_maker(features.model)} {base64.b64encode((high << 4 | low).tobytes()).decode()}"


def new_index() -> Index:
    """It is only ever scanned whole, so it need not file its codes into lists."""
    return Index(FLAT)


def append(draft: Draft, upload_id: str, value: str, now: datetime, replaces: str) -> str:
    """Write an upload's row in place of its last one, and return the key."""
    if replaces:
        draft.delete(PAST, replaces)
    key = f"{uploads.counters(draft).epoch:0{_EPOCH_WIDTH}d}{earliest_first(now)}{upload_id}"
    draft.put(PAST, key, value)
    return key


class PastIndex:
    """Held in memory only, so that an erased upload leaves no fingerprint in any snapshot."""

    def __init__(self, store: Store, model: str) -> None:
        self._store = store
        self._model = model
        self._ages: OrderedDict[str, int] = OrderedDict()
        self.index = new_index()
        self.outdated: deque[str] = deque()
        """The keys of rows that another model made, or an earlier format."""
        self.through = ""
        """The last key that was read."""

    def __len__(self) -> int:
        return len(self._ages)

    def catch_up(self) -> Iterator[Row]:
        """Take in every row committed before this call, and yield those that have fingerprints."""
        if not self._store.page(PAST, after=self.through, limit=1):
            return
        end = f"{transact(self._store, _open_next_epoch):0{_EPOCH_WIDTH}d}"
        for key, value in takewhile(lambda row: row[0] < end, records(self._store, PAST, after=self.through)):
            row = Row(key, value)
            self._forget(row.upload_id)
            self.through = key
            if value == NOTHING:
                continue
            if features := row.features(self._model):
                self.index.add(row.upload_id, features)
            else:
                self.outdated.append(key)
            self._ages[row.upload_id] = row.milliseconds
            yield row

    def renew(self, key: str, features: Features) -> None:
        """Give an outdated row this model's fingerprints, unless it has been deleted meanwhile."""

        def prepare(draft: Draft) -> bool:
            if value := draft.read(PAST, key):
                draft.put(PAST, key, encode(features, Row(key, value).sequence))
            return value is not None

        if transact(self._store, prepare):
            self.index.add(Row(key).upload_id, features)

    def forget_before(self, moment: datetime) -> None:
        cutoff = milliseconds(moment)
        for upload_id, _ in list(takewhile(lambda item: item[1] < cutoff, self._ages.items())):
            self._forget(upload_id)

    def _forget(self, upload_id: str) -> None:
        if self._ages.pop(upload_id, None) is not None:
            self.index.remove(upload_id)


def _open_next_epoch(draft: Draft) -> int:
    epoch = uploads.counters(draft).epoch + 1
    uploads.set_counters(draft, epoch=epoch)
    return epoch
