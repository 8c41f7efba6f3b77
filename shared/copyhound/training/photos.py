"""Folders of photos, held in memory for training."""

import random
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from copyhound.arrays import Pixels
from copyhound.errors import CopyhoundError
from copyhound.files import find_pictures, read_file
from copyhound.geometry import resize, shrink
from copyhound.photos import read_photo
from copyhound.pictures import decode

SMALLEST_SIDE = 96


def _silhouette(pixels: Pixels) -> bytes:
    grey = resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), 7, 6)
    return np.packbits(grey[:, 1:] > grey[:, :-1]).tobytes()


def load_photos(folder: Path, longest_side: int, most: int | None = None) -> list[Pixels]:
    """The photos under a folder in a seeded order, less tiny ones and plain duplicates."""
    paths = sorted(find_pictures([folder]))
    random.Random(0).shuffle(paths)
    photos: dict[bytes, Pixels] = {}
    for path in paths[:most]:
        if (pixels := read_photo(path, SMALLEST_SIDE)) is not None:
            photos.setdefault(_silhouette(pixels), shrink(pixels, longest_side))
    if not photos:
        raise CopyhoundError(f"{folder} has no photos of at least {SMALLEST_SIDE} pixels a side")
    return list(photos.values())


def load_second_shots(folder: Path) -> list[tuple[Pixels, Pixels]]:
    """Pairs of photographs of one scene, from files that follow each other by name, in both orders."""
    shots = [decode(read_file(path)).pixels for path in sorted(find_pictures([folder]))]
    if len(shots) % 2:
        raise CopyhoundError(f"{folder} has an odd number of photographs, so they cannot be paired")
    return [(shot, shots[number ^ 1]) for number, shot in enumerate(shots)]


def balance(collections: Sequence[Sequence[Pixels]]) -> tuple[list[Pixels], list[float]]:
    """Join collections, with weights that draw from each by the square root of its size."""
    photos = [photo for collection in collections for photo in collection]
    return photos, [len(collection) ** -0.5 for collection in collections for _ in collection]
