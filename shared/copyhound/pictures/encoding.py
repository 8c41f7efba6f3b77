"""Pixels to bytes."""

import io

from PIL import Image

from copyhound.arrays import Pixels


def encode_jpeg(pixels: Pixels, quality: int, *, optimise: bool = False) -> bytes:
    """Made from pixels alone, so that nothing else of a user's file is in it."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality, optimize=optimise)
    return file.getvalue()
