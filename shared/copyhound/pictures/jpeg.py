"""A JPEG's markers: what they say about the cost of decoding it, and which of them it can do without."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from copyhound.errors import UnreadableError
from copyhound.pictures.limits import MOST_SCANS

END = b"\xff\xd9"
_MARKER = re.compile(rb"\xff([\xc0-\xcf\xd9-\xfe])")
_START_OF_SCAN = 0xDA
_FIRST_METADATA, _EXIF, _ADOBE = 0xE0, 0xE1, 0xEE
_ADOBE_LENGTH = 14
_SEQUENTIAL, _PROGRESSIVE, _LOSSLESS = {0xC0, 0xC1, 0xC9}, {0xC2, 0xCA}, {0xC3, 0xCB}
_FRAME_KINDS = _SEQUENTIAL | _PROGRESSIVE | _LOSSLESS
_MOST_SEGMENTS = 10_000


class Layout(NamedTuple):
    reducible: bool
    """Whether the decoder can scale it."""
    streamed: bool
    """Whether it decodes row by row, without holding every coefficient."""
    cut_short: bool


def _segments(data: bytes) -> Iterator[tuple[int, int]]:
    """Each marker up to the end of the picture, and where its payload starts."""
    position = 2
    for _ in range(_MOST_SEGMENTS):
        found = _MARKER.search(data, position)
        if not found or found[0] == END:
            return
        yield found[1][0], found.end() + 2
        position = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
    raise UnreadableError("over_limit", f"the JPEG has over {_MOST_SEGMENTS:,} segments")


def inspect(data: bytes) -> Layout:
    segments = _segments(data)
    kind, channels = 0, b""
    for marker, start in segments:
        if marker in _FRAME_KINDS:
            kind, channels = marker, data[start + 5 : start + 6]
        elif marker == _START_OF_SCAN:
            break
    else:
        raise UnreadableError("undecodable", "the JPEG ends before its first pixel")
    streamed = kind in _SEQUENTIAL and data[start : start + 1] == channels
    # Each scan is a pass over the whole picture, however few bytes it has.
    later_scans = (marker for marker, _ in segments if marker == _START_OF_SCAN)
    if not streamed and any(islice(later_scans, MOST_SCANS - 1, None)):
        raise UnreadableError("over_limit", f"the JPEG has over {MOST_SCANS} scans")
    return Layout(kind not in _LOSSLESS, streamed, cut_short=data.rfind(END, start) < 0)


def without_metadata(data: bytes) -> bytes:
    """Viewers pass over a damaged profile or header. The orientation and the colour space stay."""
    kept = [data[:2]]
    for marker, start in _segments(data):
        if marker == _START_OF_SCAN:
            return b"".join([*kept, data[start - 4 :]])
        length = int.from_bytes(data[start - 2 : start])
        if marker < _FIRST_METADATA or marker == _EXIF or (marker == _ADOBE and length >= _ADOBE_LENGTH):
            kept.append(data[start - 4 : start - 2 + length])
    return data
