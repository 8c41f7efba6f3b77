"""Rewrites files that viewers show in part and our decoders would refuse whole."""

from copyhound.errors import UnreadableError
from copyhound.pictures.limits import MOST_READS, check_bytes

LEAST_SHARE = 0.05
_TILE_START, _CODESTREAM_END = b"\xff\x90\x00\x0a", b"\xff\xd9"
_PNG_ESSENTIALS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"acTL", b"fcTL", b"fdAT"}


def _filled(data: bytes, declared: int, ending: bytes = b"") -> bytes:
    if declared <= len(data):
        return data
    if len(data) < LEAST_SHARE * declared:
        raise UnreadableError("undecodable", f"only {len(data):,} of {declared:,} bytes are there")
    check_bytes(declared)
    return data.ljust(declared, b"\0") + ending


def _complete_webp(data: bytes) -> bytes:
    if 8 + int.from_bytes(data[4:8], "little") <= len(data):
        return data
    start = 12
    for _ in range(MOST_READS):
        end = start + 8 + (int.from_bytes(data[start + 4 : start + 8], "little") + 1) // 2 * 2
        if end > len(data):
            break
        start = end
    # A still picture is filled up; a broken frame of an animation, or broken metadata, is dropped.
    kept = _filled(data, end) if data.startswith(b"VP8", start) else data[:start]
    return b"RIFF" + (len(kept) - 8).to_bytes(4, "little") + kept[8:]


def _boxes_length(data: bytes) -> int:
    end = 0
    for _ in range(MOST_READS):
        size = int.from_bytes(data[end : end + 4])
        if size == 1:
            size = int.from_bytes(data[end + 8 : end + 16])
        if size < 8:
            break
        if end + size > len(data):
            # Any other box that runs past the end is not pixels, and most likely is not a box.
            return end + size if data[end + 4 : end + 8] == b"mdat" else end
        end += size
    return end


def _tiles_length(data: bytes) -> int:
    end = max(data.find(_TILE_START), 0)
    for _ in range(MOST_READS):
        size = int.from_bytes(data[end + 6 : end + 10])
        if not size or not data.startswith(_TILE_START, end):
            break
        end += size
    return end


def complete(data: bytes, format_name: str) -> bytes:
    """A file cut short, brought to the length that it declares. Any other is returned as it is."""
    match format_name:
        case "WEBP":
            return _complete_webp(data)
        case "AVIF" | "HEIF":
            return _filled(data, _boxes_length(data))
        case "JPEG2000":
            return _filled(data, _tiles_length(data), _CODESTREAM_END)
    return data


def png_without_metadata(data: bytes) -> bytes:
    """Viewers pass over a damaged or oversized comment or profile."""
    kept, start = [data[:8]], 8
    for _ in range(MOST_READS):
        if start >= len(data):
            break
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if data[start + 4 : start + 8] in _PNG_ESSENTIALS:
            kept.append(data[start:end])
        start = end
    return b"".join(kept)
