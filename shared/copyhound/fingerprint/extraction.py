"""Features of uploads and of references."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from copyhound.arrays import Pixels
from copyhound.fingerprint.content import content_box, is_featureless
from copyhound.fingerprint.features import CELL_SCALE, FINGERPRINT_SCALE, Features, quantise
from copyhound.fingerprint.inference import embed
from copyhound.fingerprint.regions import SAME_REGION, find_regions
from copyhound.fingerprint.shapes import FINGERPRINT_SIDE
from copyhound.geometry import WHOLE, Box, resize
from copyhound.hashing import shipped_hasher
from copyhound.pictures import Picture
from copyhound.weights import model_version

CROPS = [
    Box(left, top, left + 0.6, top + 0.6)
    for left, top in ((0.2, 0.2), (0, 0), (0.4, 0), (0, 0.4), (0.4, 0.4))
]


class _Part(NamedTuple):
    frame: int
    box: Box
    turns: int
    pixels: Pixels


def _cut(frame: int, pixels: Pixels, boxes: Sequence[Box]) -> list[_Part]:
    """The boxes that show something, at the network's size."""
    cuts = [(box, box.cut(pixels)) for box in boxes]
    parts = [
        _Part(frame, box, 0, resize(cut, FINGERPRINT_SIDE, FINGERPRINT_SIDE))
        for box, cut in cuts
        if min(cut.shape[:2]) >= 16
    ]
    return [part for part in parts if not is_featureless(part.pixels)]


def _describe(parts: Sequence[_Part]) -> Features:
    unit_fingerprints, cells = embed(
        [np.ascontiguousarray(np.rot90(part.pixels, part.turns)) for part in parts]
    )
    fingerprints = quantise(unit_fingerprints, FINGERPRINT_SCALE)
    return Features(
        model=model_version(),
        frames=np.array([part.frame for part in parts], np.uint32),
        boxes=np.array([part.box for part in parts], np.float32).reshape(-1, 4),
        turns=np.array([part.turns for part in parts], np.uint8),
        fingerprints=fingerprints,
        codes=shipped_hasher().encode(fingerprints.astype(np.float32) / FINGERPRINT_SCALE),
        cells=quantise(cells, CELL_SCALE),
    )


def upload_features(picture: Picture) -> Features:
    frames = picture.frames.items()
    return _describe(
        [part for number, pixels in frames for part in _cut(number, pixels, find_regions(pixels))]
    )


def reference_features(pixels: Pixels) -> Features:
    """The whole, its content in four turns, and five crops: views cost uploads only search time."""
    content = content_box(pixels)
    wholes = _cut(0, pixels, [WHOLE] if content.overlap(WHOLE) >= SAME_REGION else [WHOLE, content])
    if not wholes:
        return _describe([])
    turned = [wholes[-1]._replace(turns=turns) for turns in (1, 2, 3)]
    return _describe(wholes + turned + _cut(0, pixels, [wholes[-1].box.place(crop) for crop in CROPS]))
