"""Removes natural duplicates, which would make wrong labels. What stays is model-labelled as distinct."""

from collections.abc import Sequence

import numpy as np

from copyhound.arrays import Pixels
from copyhound.fingerprint.content import content_box, is_featureless
from copyhound.fingerprint.inference import embed

DUPLICATE_COSINE = 0.68
CHUNK = 1024


def distinct(photos: Sequence[Pixels]) -> list[Pixels]:
    """Drop featureless photos, and each one whose fingerprint is close to an earlier one's."""
    photos = [photo for photo in photos if not is_featureless(photo)]
    if not photos:
        return []
    fingerprints = embed([content_box(photo).cut(photo) for photo in photos])[0]
    closest = [
        np.tril(fingerprints[start : start + CHUNK] @ fingerprints.T, start - 1).max(axis=1)
        for start in range(0, len(photos), CHUNK)
    ]
    return [
        photo
        for photo, cosine in zip(photos, np.concatenate(closest), strict=True)
        if cosine < DUPLICATE_COSINE
    ]
