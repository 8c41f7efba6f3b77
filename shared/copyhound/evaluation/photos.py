"""The photos that a protocol runs on."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from copyhound.arrays import Pixels
from copyhound.errors import CopyhoundError, UnreadableError
from copyhound.files import find_pictures, read_file
from copyhound.geometry import shrink
from copyhound.pictures import decode

SMALLEST_SIDE = 64
log = logging.getLogger(__name__)


def _usable_photos(paths: Sequence[Path]) -> Iterator[Pixels]:
    """In the order given, and by name within a folder."""
    for path in find_pictures(paths).pictures:
        try:
            pixels = decode(read_file(path)).pixels
        except UnreadableError as error:
            log.warning("%r is left out: %s", str(path), error)
            continue
        if min(pixels.shape[:2]) < SMALLEST_SIDE:
            log.warning("%r is left out: a side is under %d pixels", str(path), SMALLEST_SIDE)
        else:
            yield pixels


def first_photos(paths: Sequence[Path], most: int, longest_side: int = 1280) -> list[Pixels]:
    photos = [shrink(pixels, longest_side) for pixels in islice(_usable_photos(paths), most)]
    if len(photos) < 2:
        raise CopyhoundError(f"a protocol needs at least 2 readable photos, and found {len(photos)}")
    return photos
