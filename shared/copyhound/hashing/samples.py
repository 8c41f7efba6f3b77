"""Fingerprints of photos' views and of edited copies, for training hashes and for testing them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from copyhound.arrays import Floats, Integers, Pixels
from copyhound.edits import chains
from copyhound.edits.scene import Scene, Studio
from copyhound.errors import CopyhoundError
from copyhound.fingerprint.content import is_featureless
from copyhound.fingerprint.extraction import reference_features
from copyhound.fingerprint.features import FINGERPRINT_SCALE
from copyhound.fingerprint.inference import embed
from copyhound.geometry import Box, shrink
from copyhound.photos import read_photo
from copyhound.threads import cores

SIDE = 224
BATCH = 64
TRAINING_COPIES = 5
CHAINS = (chains.repost, chains.remix, chains.evasion, chains.evasion)

Result = TypeVar("Result")


class Samples(NamedTuple):
    fingerprints: Floats
    sources: Integers
    """The number of the photo that each one shows."""


def _load(path: Path) -> Pixels | None:
    if (photo := read_photo(path)) is None:
        return None
    pixels = shrink(photo, SIDE)
    return None if is_featureless(pixels) else pixels


def edited(pixels: Pixels, studio: Studio) -> tuple[Pixels, Box]:
    """An edited copy, and where in it the photo lies."""
    while True:
        scene = chains.apply(studio.choice(CHAINS)(studio), Scene.of(pixels, source=0), studio)
        for placement in scene.placements:
            if placement.source == 0:
                return scene.pixels, Box.around(placement.outline)


def _copies(pixels: Pixels, studio: Studio, count: int) -> list[Pixels]:
    """Each is cut out of any layout that it was put in, as the region finder would cut it."""
    scenes = (edited(pixels, studio) for _ in range(count))
    return [np.ascontiguousarray(box.cut(scene)) for scene, box in scenes]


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
    return _sample(paths, lambda pixels, studio: embed(_copies(pixels, studio, each))[0], seed)


def training_samples(paths: Sequence[Path], seed: int = 0) -> Samples:
    """Each photo, followed by edited copies of it."""

    def family(pixels: Pixels, studio: Studio) -> Floats:
        return embed([pixels, *_copies(pixels, studio, TRAINING_COPIES)])[0]

    return _sample(paths, family, seed)
