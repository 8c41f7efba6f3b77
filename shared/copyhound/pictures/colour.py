"""Applies colour profiles and transparency."""

import io
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageCms

from copyhound.arrays import Pixels

LIGHT_CONTENT = 170
"""Content whose darkest channel averages more than this would fade into a white page."""
LARGEST_PROFILE = 4_000_000
SCREEN_GAMMA = 2.2


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that changes nothing, and for one that viewers ignore as broken or misfitted."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
    probe = Image.frombytes(mode, (64, 1), np.random.default_rng(0).bytes(256))
    change = cv2.absdiff(np.asarray(transform.apply(probe)), np.asarray(probe.convert("RGB")))
    return transform if change.max() > 3 else None


def _colours(image: Image.Image, info: Mapping[Any, Any]) -> Pixels:
    profile = info.get("icc_profile")
    usable = isinstance(profile, bytes) and len(profile) <= LARGEST_PROFILE
    if usable and (transform := _to_srgb(profile, image.mode)):
        return np.asarray(transform.apply(image))
    if image.mode == "L":
        pixels = cv2.cvtColor(np.asarray(image), cv2.COLOR_GRAY2RGB)
    else:
        pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    gamma = None if profile or "srgb" in info else info.get("gamma")
    if isinstance(gamma, float) and gamma > 0 and abs(gamma * SCREEN_GAMMA - 1) > 0.05:
        curve = 255 * np.linspace(0, 1, 256) ** (1 / (gamma * SCREEN_GAMMA))
        return cv2.LUT(pixels, np.rint(curve).astype(np.uint8))
    return pixels


def _flatten(pixels: Pixels, alpha: Pixels) -> Pixels:
    red, green, blue = cv2.split(pixels)
    darkest = cv2.multiply(cv2.min(cv2.min(red, green), blue), alpha, scale=1 / 255)
    is_light = 255 * cv2.sumElems(darkest)[0] > LIGHT_CONTENT * cv2.sumElems(alpha)[0]
    cover = cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB)
    over_black = cv2.multiply(pixels, cover, scale=1 / 255)
    return over_black if is_light else cv2.add(over_black, cv2.bitwise_not(cover))


def to_screen(image: Image.Image, info: Mapping[Any, Any]) -> Pixels:
    """Opaque sRGB pixels of an 8-bit frame, given the metadata of its file."""
    if not image.mode.endswith("A"):
        return _colours(image, info)
    pixels = _colours(image.convert(image.mode[:-1]), info)
    alpha = np.asarray(image.getchannel("A"))
    return pixels if alpha.min() == 255 else _flatten(pixels, alpha)
