"""Fingerprints of photos' views and of edited copies, for training hashes and for testing them."""

import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from copyhound.arrays import Floats, Integers, Pixels
from copyhound.edits import chains
from copyhound.edits.scene import Scene, Studio
from copyhound.errors import CopyhoundError, UnreadableError
from copyhound.files import find_pictures, read_file
from copyhound.fingerprint.content import is_featureless
from copyhound.fingerprint.extraction import CROPS, DIAGONAL_SIDE, reference_features
from copyhound.fingerprint.features import FINGERPRINT_SCALE
from copyhound.fingerprint.inference import embed
from copyhound.geometry import Box, onto, rectify, shrink
from copyhound.pictures import decode
from copyhound.threads import cores

SIDE = 224
BATCH = 64
CHAINS = (chains.repost, chains.remix, chains.evasion, chains.evasion)

Result = TypeVar("Result")


class Samples(NamedTuple):
    fingerprints: Floats
    sources: Integers
    """The number of the photo that each one shows."""


def shuffled_photos(folders: Sequence[Path], seed: int = 0) -> list[Path]:
    paths = find_pictures(folders).pictures
    random.Random(seed).shuffle(paths)
    return paths


def _load(path: Path) -> Pixels | None:
    try:
        pixels = shrink(decode(read_file(path)).pixels, SIDE)
    except UnreadableError:
        return None
    return None if is_featureless(pixels) else pixels


def edited(pixels: Pixels, studio: Studio) -> tuple[Pixels, Box]:
    """An edited copy, and where in it the photo lies."""
    while True:
        scene = chains.apply(studio.choice(CHAINS)(studio), Scene.of(pixels, source=0), studio)
        for placement in scene.placements:
            if placement.source == 0:
                return scene.pixels, Box.around(placement.outline)


def _copy(pixels: Pixels, studio: Studio) -> Pixels:
    """Cut out of any layout that it was put in, as the region finder would cut it."""
    scene, box = edited(pixels, studio)
    return np.ascontiguousarray(box.cut(scene))


def _view(pixels: Pixels, studio: Studio) -> Pixels:
    """One of the kinds of view that a catalogue indexes. Making them all would triple the time."""
    kind = studio.choice(("whole", "turn", "diagonal", "crop"))
    if kind == "crop":
        pixels = studio.choice(CROPS).cut(pixels)
    elif kind == "diagonal":
        diamond = 0.5 + DIAGONAL_SIDE * 0.5**0.5 * np.array([[0, -1], [1, 0], [0, 1], [-1, 0]])
        pixels = rectify(pixels, onto(diamond), SIDE, SIDE)
    return np.ascontiguousarray(np.rot90(pixels, studio.randrange(4) if kind in ("turn", "diagonal") else 0))


def map_photos(
    paths: Sequence[Path], work: Callable[[Pixels, Studio], Result], seed: int
) -> dict[int, Result]:
    """The result for each usable photo, by its number. It does not depend on the number of cores."""

    def batch(start: int) -> dict[int, Result]:
        loaded = enumerate(map(_load, paths[start : start + BATCH]), start)
        photos = {number: pixels for number, pixels in loaded if pixels is not None}
        studio = Studio(seed * len(paths) + start, list(photos.values()))
        return {number: work(pixels, studio) for number, pixels in photos.items()}

    # The networks and OpenCV release the interpreter lock.
    with ThreadPoolExecutor(cores()) as pool:
        results = dict(item for done in pool.map(batch, range(0, len(paths), BATCH)) for item in done.items())
    if not results:
        raise CopyhoundError("the folders hold no usable photos")
    return results


def _sample(paths: Sequence[Path], describe: Callable[[Pixels, Studio], Floats], seed: int) -> Samples:
    results = map_photos(paths, describe, seed)
    counts = [len(fingerprints) for fingerprints in results.values()]
    return Samples(np.concatenate(list(results.values())), np.repeat(list(results), counts))


def reference_views(paths: Sequence[Path]) -> Samples:
    def views(pixels: Pixels, _: Studio) -> Floats:
        return reference_features(pixels).fingerprints.astype(np.float32) / FINGERPRINT_SCALE

    return _sample(paths, views, seed=0)


def edited_copies(paths: Sequence[Path], each: int, seed: int = 0) -> Samples:
    return _sample(paths, lambda pixels, studio: embed([_copy(pixels, studio) for _ in range(each)])[0], seed)


def training_pairs(paths: Sequence[Path], seed: int = 0) -> Samples:
    """For each photo, one view and then an edited copy of that view."""

    def pair(pixels: Pixels, studio: Studio) -> Floats:
        view = _view(pixels, studio)
        return embed([view, _copy(view, studio)])[0]

    return _sample(paths, pair, seed)
