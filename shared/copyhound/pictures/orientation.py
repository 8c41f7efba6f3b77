"""Turns a frame the way its EXIF data says."""

import struct

import cv2
from PIL import Image, TiffTags
from PIL.ExifTags import Base as Tag

from copyhound.arrays import Pixels

_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
"""OpenCV's flip code for each orientation. Those from 5 on are transposed first."""


def orientation_of(image: Image.Image) -> int:
    """From 1 to 8. The TIFF and HEIF readers turn their frames themselves, and report 1 here.

    Only the one tag is looked up, so that damage elsewhere in the data does not matter.
    """
    exif = image.info.get("exif")
    if not isinstance(exif, bytes):
        return 1
    exif = exif.removeprefix(b"Exif\0\0")
    order = "<" if exif.startswith(b"II") else ">"
    try:
        (start,) = struct.unpack_from(f"{order}I", exif, 4)
        (count,) = struct.unpack_from(f"{order}H", exif, start)
        for entry in range(count):
            tag, kind, field = struct.unpack_from(f"{order}HH4x4s", exif, start + 2 + 12 * entry)
            (value,) = struct.unpack_from(order + ("I" if kind == TiffTags.LONG else "H"), field)
            if tag == Tag.Orientation and 1 <= value <= 8:
                return int(value)
    except struct.error:
        pass
    return 1


def swaps_sides(orientation: int) -> bool:
    return orientation >= 5


def upright(pixels: Pixels, orientation: int) -> Pixels:
    if swaps_sides(orientation):
        pixels = cv2.transpose(pixels)
    return cv2.flip(pixels, _FLIPS[orientation]) if orientation in _FLIPS else pixels
