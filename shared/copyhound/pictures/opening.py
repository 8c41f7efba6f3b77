"""Opens a file with the one Pillow reader for its format, inside the limits.

`Image.open` would try readers that start other programs, and its limit on pixels is a global.
"""

import io
import pkgutil
import struct
import warnings
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from PIL import IcoImagePlugin, Image
from PIL.ImageFile import ImageFile

from copyhound.errors import UnreadableError
from copyhound.pictures import formats, jpeg, limits, mending, tiff
from copyhound.pictures.formats import Format

# Pillow warns of every odd tag that it passes over. What matters comes back as an UnreadableError.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Png|Ico)ImagePlugin")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Opened(NamedTuple):
    image: Image.Image
    cut_short: bool
    full_size: tuple[int, int] | None = None
    """The stored size, where the reader was told to reduce it."""


class _Metered(io.BytesIO):
    """Stops a reader that a small file sends round millions of chunks, or over the same bytes again."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.reads_left = limits.MOST_READS
        self.bytes_left = 3 * len(data) + limits.MOST_BYTES

    def read(self, size: int | None = -1, /) -> bytes:
        piece = super().read(size)
        self.reads_left -= 1
        self.bytes_left -= len(piece)
        if self.reads_left < 0 or self.bytes_left < 0:
            raise UnreadableError("over_limit", "the file is made of too many pieces")
        return piece


@cache
def _reader(known: Format, most_pixels: int) -> type[ImageFile]:
    """The format's class, made to check each size as it learns it: some allocate a frame straight away."""
    assert known.reader
    base = pkgutil.resolve_name(known.reader)
    # Pictures are spread over processes, so a decoder's own threads would only compete.
    if known.name == "AVIF":
        pkgutil.resolve_name("PIL.AvifImagePlugin").DEFAULT_MAX_THREADS = 1
    elif known.name == "HEIF":
        pkgutil.resolve_name("pi_heif.options").DECODE_THREADS = 1

    def set_size(image: ImageFile, size: tuple[int, int]) -> None:
        limits.check_size(*size, most_pixels)
        vars(image)["_size"] = size

    return type(base.__name__, (base,), {"_size": property(lambda image: vars(image)["_size"], set_size)})


def _refusal(name: str) -> UnreadableError:
    return UnreadableError("unsupported_format", f"{name} is not read; export it as JPEG, PNG or TIFF")


def _open_jpeg(data: bytes, known: Format) -> Opened:
    layout = jpeg.inspect(data)
    reader = _reader(known, limits.MOST_STREAMED_PIXELS if layout.streamed else limits.MOST_PIXELS)
    completed = data + jpeg.END if layout.cut_short else data
    try:
        image = reader(_Metered(completed))
    except SyntaxError:
        image = reader(_Metered(jpeg.without_metadata(completed)))
    width, height = image.size
    divisor = limits.whole_reduction(width, height)
    if divisor > 1 and layout.reducible:
        image.draft(None, (max(width // divisor, 1), max(height // divisor, 1)))
    return Opened(image, layout.cut_short, (width, height))


def _open_icon(data: bytes, known: Format) -> Opened:
    """Pillow decodes an icon's largest picture on opening, whatever size that turns out to have."""
    start = IcoImagePlugin.IcoFile(_Metered(data)).entry[0].offset
    if data.startswith(b"\x89PNG", start):
        return open_image(data[start:], formats.BY_NAME["PNG"])
    width, height = struct.unpack_from("<II", data, start + 4)
    limits.check_size(width, height, limits.MOST_SLOW_PIXELS)
    return Opened(_reader(known, limits.MOST_SLOW_PIXELS)(_Metered(data)), cut_short=False)


def _decode_still_webp(data: bytes, header: ImageFile) -> Image.Image:
    """Pillow takes every WebP for an animation, and holds its canvas four times over. OpenCV does not."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixels cannot be decoded")
    mode, order = ("RGBA", "BGRA") if pixels.shape[2] == 4 else ("RGB", "BGR")
    image = Image.frombuffer(mode, header.size, pixels, "raw", order, 0, 1)
    image.info = header.info
    return image


def open_image(data: bytes, known: Format) -> Opened:
    """Checks the size before any pixel is decoded. Pillow's own errors pass through."""
    if not known.reader:
        raise _refusal(known.name)
    if known.name == "JPEG":
        return _open_jpeg(data, known)
    if known.name == "ICO":
        return _open_icon(data, known)
    if known.name == "TIFF" and tiff.is_camera_raw(_Metered(data)):
        raise _refusal(formats.RAW)
    costly = known.name in ("WEBP", "JPEG2000")
    reader = _reader(known, limits.MOST_COSTLY_PIXELS if costly else limits.MOST_PIXELS)
    completed = mending.complete(data, known.name)
    file = _Metered(completed)
    try:
        image = reader(file)
    except (SyntaxError, ValueError):
        if known.name != "PNG":
            raise
        image = reader(_Metered(mending.png_without_metadata(data)))
    if any(tile.codec_name in Image.DECODERS for tile in image.tile):
        limits.check_size(*image.size, limits.MOST_SLOW_PIXELS)
        # These read a byte at a time, and the limit on pixels bounds them instead.
        file.reads_left = limits.MOST_READS + 4 * image.width * image.height
    cut_short = completed is not data
    is_large = image.width * image.height > limits.WORKING_PIXELS
    if known.name == "WEBP" and is_large and not getattr(image, "is_animated", False):
        return Opened(_decode_still_webp(completed, image), cut_short)
    return Opened(image, cut_short)
