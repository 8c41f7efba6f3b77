"""What was known when a case was opened. None of it changes afterwards."""

import hashlib
from collections.abc import Callable
from typing import Literal, get_args

from copyhound.arrays import Pixels
from copyhound.catalogue import Catalogue
from copyhound.catalogue.rights import Moment, Record
from copyhound.catalogue.store import Store
from copyhound.geometry import shrink
from copyhound.moderation.records import Upload
from copyhound.pictures import encode_jpeg
from copyhound.verdicts import Match

Side = Literal["upload", "reference"]
Frames = Callable[[int], Pixels | None]
"""Gives a frame of an upload by its number, or None if the upload can no longer be had."""
PREVIEW_SIDE = 1024


class Evidence(Record):
    upload: Upload
    upload_sha256: str
    reference_sha256: str
    match: Match
    """With the rights as they then stood."""
    previews: dict[Side, str]
    """The SHA-256 of each preview."""
    copyhound_version: str
    model_version: str
    catalogue_sequence: int
    review_score: float
    violation_score: float
    frozen_at: Moment
    kept_until: Moment


def encode_preview(pixels: Pixels) -> bytes:
    return encode_jpeg(shrink(pixels, PREVIEW_SIDE), 85)


def _blob(case_id: str, side: Side) -> str:
    return f"evidence/{case_id[:2]}/{case_id}-{side}.jpg"


def read_preview(store: Store, case_id: str, side: Side) -> bytes | None:
    return store.read_blob(_blob(case_id, side))


def discard(store: Store, case_id: str) -> None:
    for side in get_args(Side):
        store.delete_blob(_blob(case_id, side))


class Freezer:
    """Stores the previews of an upload's new cases, once however often their transaction is retried."""

    def __init__(self, catalogue: Catalogue, frames: Frames | None = None) -> None:
        self._catalogue = catalogue
        self._frames = frames
        self.frozen: dict[str, dict[Side, str]] = {}

    def freeze(self, case_id: str, match: Match, reference_sha256: str) -> dict[Side, str]:
        if case_id not in self.frozen:
            previews: dict[Side, bytes] = {"reference": self._catalogue.works.preview(reference_sha256)}
            frame = match.upload_region.frame if match.upload_region else 0
            if self._frames and (pixels := self._frames(frame)) is not None:
                previews["upload"] = encode_preview(pixels)
            for side, preview in previews.items():
                self._catalogue.store.write_blob(_blob(case_id, side), preview)
            self.frozen[case_id] = {side: hashlib.sha256(data).hexdigest() for side, data in previews.items()}
        return self.frozen[case_id]
