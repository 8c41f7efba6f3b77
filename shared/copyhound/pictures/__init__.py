"""Bytes to pixels, as a viewer would show them."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from copyhound.arrays import Pixels
from copyhound.errors import UnreadableError
from copyhound.geometry import shrink
from copyhound.pictures.limits import MOST_BYTES

__all__ = ["MOST_BYTES", "Picture", "decode"]


@dataclass(frozen=True)
class Picture:
    """Upright RGB frames by their number in the file, reduced to a working size."""

    frames: dict[int, Pixels]
    width: int
    height: int
    format: str
    sampled: bool = False
    """Whether the file has further, different frames that were left out."""

    @classmethod
    def of(cls, pixels: Pixels) -> "Picture":
        return cls({0: pixels}, pixels.shape[1], pixels.shape[0], "pixels")

    @property
    def pixels(self) -> Pixels:
        """The first frame."""
        return next(iter(self.frames.values()))


def decode(data: bytes) -> Picture:
    try:
        image = Image.open(io.BytesIO(data))
        upright = ImageOps.exif_transpose(image).convert("RGB")
    except OSError as error:
        raise UnreadableError("undecodable", str(error)) from error
    return Picture({0: shrink(np.asarray(upright), 1280)}, *upright.size, str(image.format))
