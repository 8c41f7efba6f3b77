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
from copyhound.fingerprint.extraction import reference_features, upload_features
from copyhound.fingerprint.features import Features
from copyhound.fingerprint.inference import embed
from copyhound.geometry import Box, shrink
from copyhound.photos import read_photo
from copyhound.pictures import Picture
from copyhound.threads import cores

SIDE = 224
BATCH = 64
TRAINING_COPIES = 5
CHAINS = (chains.repost, chains.remix, chains.evasion, chains.evasion)

Result = TypeVar("Result")


class Samples(NamedTuple):
    fingerprints: Floats
    sources: Integers
    """The same number for a view and for its copies."""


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


def _searchable(features: Features) -> Features:
    return Features.for_search(features.model, features.fingerprints, features.codes)


def references(paths: Sequence[Path]) -> dict[int, Features]:
    return map_photos(paths, lambda pixels, _: _searchable(reference_features(pixels)), seed=0)


def edited_uploads(paths: Sequence[Path], each: int, seed: int = 0) -> list[tuple[int, Features]]:
    """The regions of edited copies, each with the number of its photo."""

    def uploads(pixels: Pixels, studio: Studio) -> list[Features]:
        return [_searchable(upload_features(Picture.of(edited(pixels, studio)[0]))) for _ in range(each)]

    found = map_photos(paths, uploads, seed)
    return [(number, upload) for number, copies in found.items() for upload in copies if upload]


def _families(pixels: Pixels, studio: Studio) -> list[Floats]:
    """A search finds a copy by its nearest view, so that is the one whose code it has to share."""
    views = reference_features(pixels).unit_fingerprints
    if not len(views):
        return []
    copies = embed(_copies(pixels, studio, TRAINING_COPIES))[0]
    nearest = (copies @ views.T).argmax(axis=1)
    return [np.vstack([views[view], copies[nearest == view]]) for view in np.unique(nearest)]


def training_samples(paths: Sequence[Path], seed: int = 0) -> Samples:
    """Views of the photos, each followed by the edited copies that are nearest to it."""
    families = [family for found in map_photos(paths, _families, seed).values() for family in found]
    return Samples(np.concatenate(families), np.repeat(range(len(families)), list(map(len, families))))
