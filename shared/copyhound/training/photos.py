"""Folders of photos, held in memory for training."""

import contextlib
import random
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from copyhound.arrays import Pixels
from copyhound.geometry import resize, shrink

SMALLEST_SIDE = 96


def _silhouette(pixels: Pixels) -> bytes:
    grey = resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), 7, 6)
    return np.packbits(grey[:, 1:] > grey[:, :-1]).tobytes()


def load_photos(folder: Path, longest_side: int, most: int | None = None) -> list[Pixels]:
    """The photos under a folder in a seeded order, less tiny ones and plain duplicates."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    random.Random(0).shuffle(paths)
    photos: dict[bytes, Pixels] = {}
    for path in paths[:most]:
        with contextlib.suppress(OSError):
            pixels = np.asarray(Image.open(path).convert("RGB"))
            if min(pixels.shape[:2]) >= SMALLEST_SIDE:
                photos.setdefault(_silhouette(pixels), shrink(pixels, longest_side))
    return list(photos.values())


def balance(collections: Sequence[Sequence[Pixels]]) -> tuple[list[Pixels], list[float]]:
    """Join collections, with weights that draw from each by the square root of its size."""
    photos = [photo for collection in collections for photo in collection]
    return photos, [len(collection) ** -0.5 for collection in collections for _ in collection]
