"""Features of uploads and of references."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from copyhound.arrays import Floats, Pixels
from copyhound.fingerprint.content import SMALLEST_SIDE, content_box, is_featureless
from copyhound.fingerprint.features import FINGERPRINT_SCALE, Features, pack_cells, quantise
from copyhound.fingerprint.inference import embed
from copyhound.fingerprint.regions import SAME_REGION, find_regions
from copyhound.fingerprint.shapes import FINGERPRINT_SIDE
from copyhound.fingerprint.slant import slanted_outline
from copyhound.geometry import WHOLE, Box, onto, project, rectify, resize
from copyhound.hashing import shipped_hasher
from copyhound.pictures import Picture
from copyhound.weights import model_version

CROPS = [
    Box(0.2, 0.2, 0.8, 0.8),
    *(Box(left, top, left + 0.6, top + 0.6) for top in (0, 0.4) for left in (0, 0.4)),
    *(Box(left, top, left + 0.45, top + 0.45) for top in (0.13, 0.42) for left in (0.13, 0.42)),
    *(Box(left, 0, left + 0.55, 1) for left in (0, 0.45)),
    *(Box(0, top, 1, top + 0.55) for top in (0, 0.45)),
]
"""The middle, the corners, four tight crops and the halves."""
DIAGONAL_SIDE = 0.95


class _Part(NamedTuple):
    frame: int
    corners: Floats
    pixels: Pixels
    """At the network's size."""


def _boxed(frame: int, pixels: Pixels, box: Box) -> list[_Part]:
    """The box as a part, if it shows anything."""
    cut = box.cut(pixels)
    if min(cut.shape[:2]) < SMALLEST_SIDE:
        return []
    square = resize(cut, FINGERPRINT_SIDE, FINGERPRINT_SIDE)
    return [] if is_featureless(square) else [_Part(frame, box.corners, square)]


def _slanted(frame: int, pixels: Pixels, corners: Floats) -> _Part:
    return _Part(frame, corners, rectify(pixels, onto(corners), FINGERPRINT_SIDE, FINGERPRINT_SIDE))


def _in_four_turns(part: _Part) -> list[_Part]:
    return [
        _Part(
            part.frame,
            np.roll(part.corners, -turns, axis=0),
            np.ascontiguousarray(np.rot90(part.pixels, turns)),
        )
        for turns in range(4)
    ]


def _describe(parts: Sequence[_Part]) -> Features:
    unit_fingerprints, cells = embed([part.pixels for part in parts])
    fingerprints = quantise(unit_fingerprints, FINGERPRINT_SCALE)
    return Features(
        model=model_version(),
        frames=np.array([part.frame for part in parts], np.uint32),
        corners=np.array([part.corners for part in parts], np.float32).reshape(-1, 4, 2),
        fingerprints=fingerprints,
        codes=shipped_hasher().encode(fingerprints.astype(np.float32) / FINGERPRINT_SCALE),
        cells=pack_cells(cells),
    )


def upload_features(picture: Picture) -> Features:
    """Each region of each frame, and a straightened form of any that lies at a slant."""
    parts = []
    for frame, pixels in picture.frames.items():
        for box in find_regions(pixels):
            for part in _boxed(frame, pixels, box):
                parts.append(part)
                height, width = box.cut(pixels).shape[:2]
                if (outline := slanted_outline(part.pixels, width / height)) is not None:
                    parts.append(_slanted(frame, pixels, project(box.matrix, outline)))
    return _describe(parts)


def reference_features(pixels: Pixels) -> Features:
    """The whole, its content in eight turns, and its crops: views cost uploads only search time."""
    wholes, content = _boxed(0, pixels, WHOLE), content_box(pixels)
    if content.overlap(WHOLE) < SAME_REGION:
        wholes += _boxed(0, pixels, content)
    if not wholes:
        return _describe([])
    content = Box.around(wholes[-1].corners)
    height, width = content.cut(pixels).shape[:2]
    reach = DIAGONAL_SIDE * np.sqrt([height / width / 2, width / height / 2])
    diamond = project(content.matrix, 0.5 + reach * [[0, -1], [1, 0], [0, 1], [-1, 0]])
    crops = [part for crop in CROPS for part in _boxed(0, pixels, content.place(crop))]
    return _describe(
        wholes[:-1] + _in_four_turns(wholes[-1]) + _in_four_turns(_slanted(0, pixels, diamond)) + crops
    )
