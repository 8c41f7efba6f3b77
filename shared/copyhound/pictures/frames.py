"""Chooses which frames of an animation, or pages of a document, are worth checking."""

from typing import NamedTuple

import cv2
import numpy as np

from copyhound.arrays import Pixels
from copyhound.geometry import resize
from copyhound.pictures.limits import MOST_FRAMES_KEPT, MOST_PIXELS_KEPT

THUMBNAIL_SIDE = 64
NOISE = 12
"""Compression and dithering move a thumbnail's levels by less than this."""
MOST_CHANGED = 0.004
"""The share of a thumbnail that may change in what is still the same frame: a cursor, not an inset."""


class Frame(NamedTuple):
    number: int
    pixels: Pixels
    full_size: tuple[int, int]


class _Kept(NamedTuple):
    frame: Frame
    thumbnail: Pixels
    differences: dict[int, float]
    """From the frames that were kept when this one came, by their numbers."""


def _difference(first: Pixels, second: Pixels) -> float:
    """The mean difference in level, or 0 for what is the same frame."""
    change = cv2.absdiff(first, second)
    return cv2.mean(change)[0] if np.count_nonzero(change > NOISE) > MOST_CHANGED * change.size else 0.0


class Selection:
    """Keeps each new sight. Past the limit it gives up the frame most like an earlier one, not every
    n-th, so that a picture flashed once in a long clip stays."""

    def __init__(self) -> None:
        self.sampled = False
        self._kept: list[_Kept] = []
        self._blank: Frame | None = None

    @property
    def frames(self) -> list[Frame]:
        return [kept.frame for kept in self._kept] or ([self._blank] if self._blank else [])

    @property
    def shows_something(self) -> bool:
        return bool(self._kept)

    def offer(self, frame: Frame) -> None:
        small = resize(frame.pixels, THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        if (small == small[0, 0]).all():
            self._blank = self._blank or frame
            return
        thumbnail = small.reshape(THUMBNAIL_SIDE, -1)
        differences = {kept.frame.number: _difference(thumbnail, kept.thumbnail) for kept in self._kept}
        if not all(differences.values()):
            return
        self._kept.append(_Kept(frame, thumbnail, differences))
        while len(self._kept) > MOST_FRAMES_KEPT or self._pixel_count() > MOST_PIXELS_KEPT:
            del self._kept[min(range(1, len(self._kept)), key=self._novelty)]
            self.sampled = True

    def _novelty(self, place: int) -> float:
        return min(self._kept[place].differences[earlier.frame.number] for earlier in self._kept[:place])

    def _pixel_count(self) -> int:
        return sum(kept.frame.pixels.size // 3 for kept in self._kept)
