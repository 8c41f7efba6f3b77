"""The one decoder behind every interface."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile

from copyhound.arrays import Pixels
from copyhound.errors import UnreadableError
from copyhound.geometry import scale
from copyhound.pictures import formats, limits, tiff
from copyhound.pictures.colour import to_screen
from copyhound.pictures.depth import to_eight_bits
from copyhound.pictures.frames import Frame, Selection
from copyhound.pictures.opening import Opened, open_image
from copyhound.pictures.orientation import orientation_of, swaps_sides, upright
from copyhound.pictures.picture import Picture

LEAST_SHOWN = 0.03
"""A damaged frame that shows less than this share of its area is not worth calling checked."""
NEAR_ENOUGH = 0.87
"""A frame that would shrink by less than this is left as it is."""


@contextmanager
def _as_unreadable(format_name: str) -> Iterator[None]:
    try:
        yield
    except (UnreadableError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableError("over_limit", f"the {format_name} declares too many pixels") from error
    except Exception as error:  # On damaged data the readers raise nearly every built-in exception.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise UnreadableError("undecodable", f"damaged or unusual {format_name}: {cause}") from error


def _load_what_is_there(image: Image.Image) -> bool:
    """Whether the frame is whole. Pillow's own switch for this is global, and hides that it was needed."""
    try:
        image.load()
    except (OSError, SyntaxError, ValueError, EOFError):
        if vars(image).get("_im") is None:
            raise
        vars(image)["tile"] = []
        return False
    return True


def _share_shown(pixels: Pixels) -> float:
    """Decoders leave what is missing in one colour."""
    rows, columns = (np.ptp(pixels, axis=axis).any(axis=1).mean() for axis in (1, 0))
    return float(rows * columns)


def _read_frame(opened: Opened) -> Frame:
    image = opened.image
    if isinstance(image, TiffImageFile):
        tiff.prepare_page(image)
    whole = _load_what_is_there(image) and not opened.cut_short
    pixels = to_screen(to_eight_bits(image), image.info)
    if not whole and _share_shown(pixels) < LEAST_SHOWN:
        raise UnreadableError("undecodable", "the file is cut short or damaged, and shows next to nothing")
    factor = limits.working_scale(pixels.shape[1], pixels.shape[0])
    if factor < NEAR_ENOUGH:
        pixels = scale(pixels, factor)
    orientation = orientation_of(image)
    width, height = opened.full_size or image.size
    full_size = (height, width) if swaps_sides(orientation) else (width, height)
    return Frame(image.tell(), upright(pixels, orientation), full_size)


def _seek(image: Image.Image, number: int) -> bool:
    try:
        image.seek(number)
    except EOFError:
        return False
    return True


def _read_frames(opened: Opened, format_name: str) -> tuple[list[Frame], bool]:
    """The frames to check, and whether any others went unchecked."""
    image, selection = opened.image, Selection()
    # A HEIF file opens at its primary picture, which need not be its first.
    primary = image.tell()
    numbers = [primary, *(number for number in range(limits.MOST_FRAMES_READ + 1) if number != primary)]
    failure, pixels_read = None, 0
    for count, number in enumerate(numbers):
        try:
            with _as_unreadable(format_name):
                if not _seek(image, number):
                    break
                pixels_read += image.width * image.height
                if count == limits.MOST_FRAMES_READ or pixels_read > limits.MOST_PIXELS_READ:
                    selection.sampled = True
                    break
                selection.offer(_read_frame(opened))
        except UnreadableError as error:
            failure = failure or error
            # Pages stand alone, but an animation's frame is drawn over the one before.
            if format_name not in ("TIFF", "HEIF"):
                break
    if failure and not selection.shows_something:
        raise failure
    return selection.frames, selection.sampled or failure is not None


def _may_have_frames(image: Image.Image, known: formats.Format) -> bool:
    # Asking a GIF makes it parse ahead, and fail there if it is cut short.
    return known.name == "GIF" or (known.has_frames and getattr(image, "is_animated", False))


def decode(data: bytes) -> Picture:
    """Raises UnreadableError, with the cause, for what a viewer would not show and what is too large."""
    limits.check_bytes(len(data))
    known = formats.identify(data)
    if not known:
        raise UnreadableError("undecodable", "not a picture" if data else "the file is empty")
    with _as_unreadable(known.name):
        opened = open_image(data, known)
        if _may_have_frames(opened.image, known):
            frames, sampled = _read_frames(opened, known.name)
        else:
            frames, sampled = [_read_frame(opened)._replace(number=0)], False
    return Picture(
        {frame.number: frame.pixels for frame in frames}, *frames[0].full_size, known.name, sampled
    )
