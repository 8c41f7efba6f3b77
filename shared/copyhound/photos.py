"""Reads the photos that training and evaluation run on, leaving out those that cannot serve."""

import logging
import random
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from copyhound.arrays import Pixels
from copyhound.errors import CopyhoundError, UnreadableError
from copyhound.files import find_pictures, read_file
from copyhound.geometry import shrink
from copyhound.pictures import decode

SMALLEST_PROTOCOL_SIDE = 64
log = logging.getLogger(__name__)


def read_photo(path: Path, smallest_side: int = 1) -> Pixels | None:
    """Nothing, and a warning, if the file is unreadable or the photo is too small."""
    try:
        pixels = decode(read_file(path)).pixels
    except UnreadableError as error:
        log.warning("%r is left out: %s", str(path), error)
        return None
    if min(pixels.shape[:2]) < smallest_side:
        log.warning("%r is left out: a side is under %d pixels", str(path), smallest_side)
        return None
    return pixels


def shuffled_photos(folders: Sequence[Path], seed: int = 0) -> list[Path]:
    paths = list(find_pictures(folders))
    random.Random(seed).shuffle(paths)
    return paths


def first_photos(paths: Sequence[Path], most: int, longest_side: int = 1280) -> list[Pixels]:
    """The photos for a protocol, in the order given, and by name within a folder."""
    read = (read_photo(path, SMALLEST_PROTOCOL_SIDE) for path in find_pictures(paths))
    photos = list(islice((shrink(pixels, longest_side) for pixels in read if pixels is not None), most))
    if len(photos) < 2:
        raise CopyhoundError(f"a protocol needs at least 2 readable photos, and found {len(photos)}")
    return photos
