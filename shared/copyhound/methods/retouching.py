"""The operations behind the papers' edits. Each takes RGB pixels first, and always gives the same result."""

import io
import math
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from copyhound.arrays import Floats, Pixels
from copyhound.geometry import UNIT_SQUARE, Box, resize
from copyhound.pictures import encode_jpeg


def _to_bytes(values: Floats) -> Pixels:
    return np.asarray(np.rint(values).clip(0, 255), np.uint8)


def _random(pixels: Pixels) -> np.random.Generator:
    """Seeded by the picture, so that two pictures do not share their noise."""
    return np.random.default_rng(int(pixels.sum(dtype=np.uint64)))


def rotate(pixels: Pixels, degrees: float, *, grow: bool = True) -> Pixels:
    return np.asarray(Image.fromarray(pixels).rotate(degrees, Image.Resampling.BILINEAR, expand=grow))


def stretch(pixels: Pixels, across: float, down: float) -> Pixels:
    return resize(pixels, math.ceil(pixels.shape[1] * across), math.ceil(pixels.shape[0] * down))


def move_corners(pixels: Pixels, offsets: tuple[float, float] | list[tuple[float, float]]) -> Pixels:
    """Move all corners, or each one clockwise from the top left, by shares of the picture's size."""
    size = pixels.shape[1::-1]
    corners = (np.array([UNIT_SQUARE, UNIT_SQUARE + offsets]) * size).astype(np.float32)
    return cv2.warpPerspective(pixels, cv2.getPerspectiveTransform(corners[0], corners[1]), size)


def twirl(pixels: Pixels, degrees: float, reach: float) -> Pixels:
    """Turn the centre by an angle that fades to nothing at `reach` times the half-diagonal."""
    height, width = pixels.shape[:2]
    down, across = np.indices((height, width), np.float32)
    radius, angle = cv2.cartToPolar(across - width / 2, down - height / 2)
    fade = np.maximum(1 - radius / (reach * math.hypot(width, height) / 2), 0)
    x, y = cv2.polarToCart(radius, angle + math.radians(degrees) * fade)
    return cv2.remap(pixels, x + width / 2, y + height / 2, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def cover(pixels: Pixels, box: Box, level: int) -> Pixels:
    covered = pixels.copy()
    box.cut(covered)[:] = level
    return covered


def border(pixels: Pixels, width: int) -> Pixels:
    return np.pad(pixels, ((width, width), (width, width), (0, 0)))


def caption(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    lettered = cover(pixels, Box(0, 0.8, 1, 1), 0)
    origin = (width // 20, height * 19 // 20)
    return cv2.putText(lettered, "SEEN ONLINE", origin, cv2.FONT_HERSHEY_SIMPLEX, width / 300, (255,) * 3, 2)


def curve(pixels: Pixels, function: Callable[[Floats], Floats]) -> Pixels:
    """Map every level, taken from 0 to 1."""
    return cv2.LUT(pixels, _to_bytes(function(np.linspace(0, 1, 256)) * 255))


def saturate(pixels: Pixels, factor: float) -> Pixels:
    return cv2.transform(pixels, factor * np.eye(3) + (1 - factor) * np.array([0.299, 0.587, 0.114]))


def turn_hue(pixels: Pixels, degrees: float) -> Pixels:
    hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += np.uint8(degrees * 256 / 360)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)


def equalise(pixels: Pixels) -> Pixels:
    return np.dstack([cv2.equalizeHist(plane) for plane in cv2.split(pixels)])


def sharpen(pixels: Pixels, amount: float) -> Pixels:
    return cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), 1.5), -amount, 0)


def mosaic(pixels: Pixels, tile: int) -> Pixels:
    tiles = stretch(pixels, 1 / tile, 1 / tile)
    return cv2.resize(tiles, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def crayon(pixels: Pixels) -> Pixels:
    """Flat colour in slanted strokes, with white paper showing between them."""
    grain = _random(pixels).standard_normal(pixels.shape[:2], np.float32)
    strokes = cv2.filter2D(grain, -1, np.eye(9, dtype=np.float32)[::-1] / 3)
    paper = (0.2 + 0.25 * strokes).clip(0, 1)[..., None]
    wax = curve(saturate(cv2.medianBlur(pixels, 5), 1.4), lambda level: np.rint(level * 5) / 5)
    return _to_bytes(wax * (1 - paper) + 255 * paper)


def gaussian_noise(pixels: Pixels, variance: float) -> Pixels:
    """The variance is that of levels from 0 to 1."""
    return _to_bytes(pixels + _random(pixels).standard_normal(pixels.shape, np.float32) * variance**0.5 * 255)


def uniform_noise(pixels: Pixels, reach: float) -> Pixels:
    return _to_bytes(pixels + _random(pixels).uniform(-reach, reach, pixels.shape) * 255)


def salt_and_pepper(pixels: Pixels, density: float) -> Pixels:
    """Each channel is hit on its own."""
    draws = _random(pixels).random(pixels.shape, np.float32)
    return np.where(draws < density, (draws < density / 2) * np.uint8(255), pixels)


def compress(pixels: Pixels, quality: int) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(encode_jpeg(pixels, quality))))
