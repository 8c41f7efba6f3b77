"""`signature`: a few weighted colours and textures, compared by Mallows distance."""

import math

import cv2
import numpy as np
import pywt

from copyhound.arrays import Floats
from copyhound.geometry import scale
from copyhound.methods.clusters import split, squared_distances, transport_cost
from copyhound.methods.method import Descriptor, Method, Role
from copyhound.methods.specimen import Specimen

COLOUR_BIN, TEXTURE_BIN = 6.0, 3.0
COLOUR_LIMIT, TEXTURE_LIMIT = 10.0, 4.5
"""Clusters are added until the root-mean-square distance to the nearest one is below this, in LUV units."""
MOST_CLUSTERS = 8
ROUNDS, FINAL_ROUNDS = 2, 6


def luv(specimen: Specimen) -> Floats:
    pixels = specimen.pixels if specimen.full_size else scale(specimen.pixels, 0.5)
    return cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Luv)


def _histogram(vectors: Floats, width: float) -> tuple[Floats, Floats]:
    """The mean and the share of each occupied bin of (3, count) vectors."""
    cells = np.rint(vectors / width).astype(np.intp)
    cells -= cells.min(axis=1, keepdims=True)
    bins = np.ravel_multi_index(tuple(cells), tuple(cells.max(axis=1) + 1))
    counts = np.bincount(bins)
    occupied = np.flatnonzero(counts)
    sums = np.stack([np.bincount(bins, axis)[occupied] for axis in vectors], axis=1)
    return sums / counts[occupied, None], counts[occupied] / len(bins)


def fuzzy_kmeans(points: Floats, weights: Floats, centres: Floats, rounds: int) -> tuple[Floats, Floats]:
    """Centres and (clusters, points) memberships, with the usual fuzzifier of 2."""
    for _ in range(rounds):
        memberships = 1 / (squared_distances(centres, points) + 1e-6)
        memberships /= memberships.sum(axis=0)
        pull = memberships * memberships * weights
        centres = pull @ points / pull.sum(axis=1, keepdims=True)
    return centres, memberships


def _distribution(vectors: Floats, width: float, limit: float) -> Floats:
    """(clusters, 4): each one's mean, then its probability."""
    points, weights = _histogram(vectors, width)
    centres = (weights @ points)[None]
    while len(centres) < MOST_CLUSTERS:
        distances = squared_distances(centres, points)
        labels = distances.argmin(axis=0)
        errors = np.bincount(labels, weights * distances.min(axis=0))
        if errors.sum() < limit**2:
            break
        loosest = int(errors.argmax())
        centres = split(points, weights * (labels == loosest), centres, loosest)
        centres, _ = fuzzy_kmeans(points, weights, centres, ROUNDS)
    centres, memberships = fuzzy_kmeans(points, weights, centres, FINAL_ROUNDS)
    return np.column_stack([centres, memberships @ weights]).astype(np.float32)


def _extract(specimen: Specimen, role: Role) -> Descriptor:
    colours = np.stack(cv2.split(luv(specimen)))
    # Daubechies-4 has four taps; PyWavelets names it by its two vanishing moments.
    _, details = pywt.dwt2(colours[0], "db2")
    return {
        "colour": _distribution(colours.reshape(3, -1), COLOUR_BIN, COLOUR_LIMIT),
        "texture": _distribution(np.reshape(details, (3, -1)), TEXTURE_BIN, TEXTURE_LIMIT),
    }


def _measure(reference: Descriptor, upload: Descriptor) -> float:
    pairs = ((reference[part], upload[part]) for part in ("colour", "texture"))
    return math.sqrt(sum(transport_cost(a[:, :3], a[:, 3], b[:, :3], b[:, 3]) for a, b in pairs))


SIGNATURE = Method(
    "signature", "clusters of colour and wavelet texture, by Mallows distance", _extract, _measure
)
