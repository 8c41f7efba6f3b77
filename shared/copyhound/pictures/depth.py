"""Brings a frame of any mode and depth to 8 bits a channel, at about the working size."""

from collections.abc import Iterator

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from copyhound.arrays import Floats
from copyhound.pictures.limits import whole_reduction

BAND_PIXELS = 1_000_000
FULL_SCALES = (255, 2**12 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1)
BRIGHTEST_FRACTION = 8
"""Floating-point samples run from 0 to 1, with highlights above. Beyond this they are counts."""


def _bands(image: Image.Image, multiple: int = 1) -> Iterator[Image.Image]:
    """A large frame is converted in strips, so that it is never held twice."""
    rows = max(BAND_PIXELS // image.width // multiple, 1) * multiple
    for top in range(0, image.height, rows):
        yield image.crop((0, top, image.width, min(top + rows, image.height)))


def _tag(image: Image.Image, tag: int, default: object) -> object:
    return getattr(image, "tag_v2", {}).get(tag, default)


def _samples(band: Image.Image, image: Image.Image) -> Floats:
    samples = np.asarray(band)
    if image.format == "TIFF" and image.mode == "I" and _tag(image, Tag.SampleFormat, (1,)) == (1,):
        samples = samples.view(np.uint32)  # Pillow takes unsigned samples for signed ones.
    return np.nan_to_num(samples.astype(np.float64), copy=False, posinf=0, neginf=0)


def _black_and_white(image: Image.Image) -> tuple[float, float]:
    """Files seldom say how many of their 16 or 32 bits they use, so the brightest sample decides."""
    lowest = highest = 0.0
    for band in _bands(image):
        samples = _samples(band, image)
        lowest, highest = min(lowest, float(samples.min())), max(highest, float(samples.max()))
    if image.mode == "F" and highest <= BRIGHTEST_FRACTION:
        black, white = 0.0, 1.0
    elif lowest < 0:
        black, white = lowest, highest
    else:
        black, white = 0.0, next((scale for scale in FULL_SCALES if highest <= scale), highest)
    white_is_zero = _tag(image, Tag.PhotometricInterpretation, 1) == 0
    return (white, black) if white_is_zero else (black, white)


def _narrow(band: Image.Image, image: Image.Image, black: float, white: float) -> Image.Image:
    samples = _samples(band, image)
    levels = (samples - black) * (255 / (white - black))
    grey = Image.fromarray(np.rint(levels.clip(0, 255)).astype(np.uint8))
    if "transparency" in band.info:
        grey.putalpha(Image.fromarray(np.uint8(255) * (samples != band.info["transparency"])))
    return grey


def _plain(image: Image.Image) -> Image.Image:
    if image.mode == "La":
        image = image.convert("LA")
    grey = image.mode in ("1", "L", "LA")
    if image.has_transparency_data:
        mode = "LA" if grey else "RGBA"
    else:
        mode = "L" if grey else "CMYK" if image.mode == "CMYK" else "RGB"
    return image if image.mode == mode else image.convert(mode)


def to_eight_bits(image: Image.Image) -> Image.Image:
    """The frame as L, LA, RGB, RGBA or CMYK."""
    divisor = whole_reduction(*image.size)
    levels = _black_and_white(image) if image.mode.startswith(("I", "F")) else None
    if divisor == 1 and not levels:
        return _plain(image)
    if image.mode == "RGB" and not image.has_transparency_data:
        return image.reduce(divisor)
    bands = [
        _plain(_narrow(band, image, *levels) if levels else band).reduce(divisor)
        for band in _bands(image, divisor)
    ]
    whole = Image.new(bands[0].mode, (bands[0].width, sum(band.height for band in bands)))
    for number, band in enumerate(bands):
        whole.paste(band, (0, number * bands[0].height))
    return whole
