"""The stages that every interface runs: extract, then shortlist (see `shortlist`), then verify."""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from copyhound.arrays import Pixels
from copyhound.errors import FeaturelessError
from copyhound.fingerprint.extraction import reference_features, upload_features
from copyhound.fingerprint.features import Features
from copyhound.geometry import shrink
from copyhound.pictures import Picture, encode_jpeg
from copyhound.verification.subjects import Subject
from copyhound.verification.verify import examine, verify, worth_verifying

__all__ = [
    "Subject",
    "Work",
    "decode_preview",
    "examine",
    "extract_reference",
    "upload_features",
    "upload_subject",
    "verify",
    "worth_verifying",
]

PREVIEW_SIDE = 512
PREVIEW_BYTES = 40_000


@dataclass(frozen=True)
class Work:
    """What a catalogue keeps of a reference, beside its original and the descriptors of its preview."""

    features: Features
    preview: bytes
    """A small JPEG without metadata: the pixels that uploads are verified against."""

    def subject(self) -> Subject:
        return Subject(self.features, cache(lambda _: decode_preview(self.preview)))


def upload_subject(picture: Picture) -> Subject:
    return Subject(upload_features(picture), picture.frames.__getitem__)


def decode_preview(preview: bytes) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(preview)))


def _encode_preview(pixels: Pixels) -> bytes:
    small = shrink(pixels, PREVIEW_SIDE)
    for quality in (90, 80, 70, 55, 40, 25, 10):
        if len(preview := encode_jpeg(small, quality, optimise=True)) <= PREVIEW_BYTES:
            break
    return preview


def extract_reference(picture: Picture) -> Work:
    """Describe the first frame that shows anything."""
    for pixels in picture.frames.values():
        if features := reference_features(pixels):
            return Work(features, _encode_preview(pixels))
    raise FeaturelessError("the picture is blank, tiny or too plain to be told from others")
