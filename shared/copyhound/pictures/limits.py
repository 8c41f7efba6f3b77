"""How large a picture may be, and the size that it is reduced to."""

import math

from copyhound.errors import UnreadableError

MOST_BYTES = 100_000_000
MOST_PIXELS = 65_000_000
MOST_STREAMED_PIXELS = 250_000_000
"""For a JPEG of one scan, which is reduced as it is decoded and never held whole."""
MOST_COSTLY_PIXELS = 36_000_000
"""For WebP and JPEG 2000, whose decoders may hold a picture four times over."""
MOST_SLOW_PIXELS = 4_200_000
"""For the encodings that Pillow decodes in Python: QOI, run-length BMP and some PNM."""
LONGEST_SIDE = 250_000
MOST_SCANS = 100
MOST_READS = 500_000

MOST_FRAMES_READ = 1_000
MOST_PIXELS_READ = 250_000_000
MOST_FRAMES_KEPT = 24
MOST_PIXELS_KEPT = 32_000_000

WORKING_PIXELS = 1_000_000
WORKING_SHORT_SIDE = 500
MOST_WORKING_PIXELS = 16_000_000


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise UnreadableError("over_limit", f"the file has over {MOST_BYTES:,} bytes")


def check_size(width: int, height: int, most_pixels: int) -> None:
    if width * height > most_pixels:
        raise UnreadableError("over_limit", f"{width} x {height} is over {most_pixels:,} pixels")
    if max(width, height) > LONGEST_SIDE:
        raise UnreadableError("over_limit", f"{width} x {height} has a side of over {LONGEST_SIDE:,} pixels")


def working_scale(width: int, height: int) -> float:
    """The factor that leaves a megapixel, or more of a long screenshot, whose pictures are small in it."""
    area = width * height
    wanted = max(math.sqrt(WORKING_PIXELS / area), WORKING_SHORT_SIDE / min(width, height))
    return min(wanted, math.sqrt(MOST_WORKING_PIXELS / area), 1)


def whole_reduction(width: int, height: int) -> int:
    """The largest whole divisor that leaves nearly the working size. Such a reduction is the cheapest."""
    return int(1.2 / working_scale(width, height))
