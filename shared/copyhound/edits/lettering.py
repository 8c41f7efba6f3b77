"""Masks of made-up words and symbols, drawn in the fonts that matplotlib ships."""

import random
import string
from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import ImageFont

from copyhound.arrays import Pixels
from copyhound.edits.scene import Colour
from copyhound.geometry import Box, resize

FONTS = (
    "DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-BoldOblique", "DejaVuSansMono-Bold", "DejaVuSerif",
    "DejaVuSerif-Bold", "STIXGeneral", "STIXGeneralBol", "STIXGeneralItalic", "cmss10",
)  # fmt: skip
SYMBOLS = [*range(0x2600, 0x2672), *range(0x2729, 0x274B), *range(0x1F600, 0x1F620)]


def _mask(text: str, font_name: str) -> Pixels:
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf", f"{font_name}.ttf"), 40)
    mask = font.getmask(text)
    return np.array(mask, np.uint8).reshape(mask.size[::-1])


@cache
def phrases(words: int) -> list[Pixels]:
    """Masks of lines with this many words."""
    chance = random.Random(words)

    def line() -> str:
        letters = chance.choice([string.ascii_lowercase] * 2 + [string.ascii_uppercase])
        return " ".join("".join(chance.choices(letters, k=chance.randint(3, 8))) for _ in range(words))

    return [_mask(line(), chance.choice(FONTS)) for _ in range(150)]


@cache
def symbols() -> list[Pixels]:
    return [_mask(chr(code), "DejaVuSans-Bold") for code in SYMBOLS]


def stamp(pixels: Pixels, mask: Pixels, box: Box, colour: Colour, opacity: float = 1.0) -> None:
    """Paint a colour through a mask that is stretched over a box, in place."""
    target = box.cut(pixels)
    weight = resize(mask, target.shape[1], target.shape[0]).astype(np.float32) * (opacity / 255)
    paint = np.repeat(np.full((1, target.shape[1], 3), colour, np.uint8), len(target), axis=0)
    target[:] = cv2.blendLinear(paint, target, weight, 1 - weight)


def write(pixels: Pixels, box: Box, colour: Colour, chance: random.Random, opacity: float = 1.0) -> None:
    """Fill a box with one line of words, in place."""
    height, width = box.cut(pixels).shape[:2]
    words = min(max(round(width / height / 3.6), 1), 12)
    stamp(pixels, chance.choice(phrases(words)), box, colour, opacity)
