"""`gabor-kmeans`: the centroids of a picture's segments, by position, colour and texture."""

import math
from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from copyhound.arrays import Floats, Integers
from copyhound.geometry import resize
from copyhound.methods.clusters import kmeans, split, transport_cost
from copyhound.methods.covariance import log_covariance
from copyhound.methods.method import Descriptor, Method, Role
from copyhound.methods.specimen import Specimen

SIDE = 64
"""Both pictures are brought to one square, which gives the upload the reference's size."""
CYCLES = (24, 17, 12, 8.5, 6, 4.2)
"""The six frequencies, in waves across the picture."""
ORIENTATIONS = 4
STEPS = 24
"""Features are standardised, and kept as int8 with this many steps to a standard deviation."""
FEWEST_CLUSTERS, MOST_CLUSTERS = 3, 8
ELBOW = 0.05
"""A further cluster must explain this share of the picture's variance."""
MOST_ROUNDS = 40


@lru_cache(2)
def _filter_bank(side: int) -> tuple[Floats, Floats]:
    """Each filter's spectrum, and the matrix that smooths one axis of its response down to the grid."""
    padded, grid = side + 2 * (side // 8), side * 3 // 8
    frequencies = np.fft.fftfreq(padded) * side
    offsets = np.arange(padded) + 0.5 - side // 8 - (np.arange(grid)[:, None] + 0.5) * side / grid
    spectra, smoothers = [], []
    for cycles in CYCLES:
        smoother = np.exp(-0.5 * (offsets * cycles / side / 0.75) ** 2)
        for turn in range(ORIENTATIONS):
            angle = math.pi * turn / ORIENTATIONS
            across, down = frequencies - cycles * math.cos(angle), frequencies - cycles * math.sin(angle)
            # A bandwidth of one octave.
            spectrum = np.exp(-0.5 * (across**2 + down[:, None] ** 2) / (0.283 * cycles) ** 2)
            spectrum[0, 0] = 0
            spectra.append(np.dstack([spectrum, spectrum]))
            smoothers.append(smoother / smoother.sum(axis=1, keepdims=True))
    # Rounding removes the tails, whose denormal numbers would make every product slow.
    return np.round(spectra, 6).astype(np.float32), np.round(smoothers, 6).astype(np.float32)


def pixel_features(specimen: Specimen) -> Integers:
    """int8 (grid * grid, 29): x, y, R, G, B and 24 smoothed Gabor magnitudes."""
    side = max(min(specimen.grey.shape), SIDE) if specimen.full_size else SIDE
    spectra, smoothers = _filter_bank(side)
    grid = smoothers.shape[1]
    padded = np.pad(resize(specimen.grey, side, side), side // 8, "symmetric").astype(np.float32)
    spectrum = cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT)
    responses = np.stack([cv2.idft(spectrum * gain, flags=cv2.DFT_SCALE) for gain in spectra])
    textures = smoothers @ np.abs(responses.view(np.complex64)[..., 0]) @ smoothers.transpose(0, 2, 1)
    colours = resize(specimen.pixels, grid, grid).transpose(2, 0, 1)
    features = np.concatenate([np.indices((grid, grid))[::-1], colours, textures]).reshape(29, -1)
    # The floor keeps rounding noise in a flat picture from being blown up into texture.
    standard = (features - features.mean(axis=1, keepdims=True)) / (
        features.std(axis=1, keepdims=True) + 0.05
    )
    return np.ascontiguousarray(np.rint(standard.T * STEPS).clip(-127, 127), np.int8)


def _points(features: Integers) -> Floats:
    return features.astype(np.float32) / STEPS


def cluster(features: Integers, count: int | None = None) -> tuple[Floats, Integers]:
    """Split the loosest cluster until there are `count`, or, with no count, up to the elbow."""
    points = _points(features)
    centres, labels = points.mean(axis=0, keepdims=True), np.zeros(len(points), np.intp)
    errors = np.array([np.square(points - centres).sum()])
    least_gain = ELBOW * errors[0]
    while len(centres) < (count or MOST_CLUSTERS):
        loosest = int(errors.argmax())
        members = points[labels == loosest]
        grown, regrouped = kmeans(points, split(members, np.ones(len(members)), centres, loosest), 3)
        remaining = np.bincount(regrouped, np.square(points - grown[regrouped]).sum(axis=1), len(grown))
        if not count and len(centres) >= FEWEST_CLUSTERS and errors.sum() - remaining.sum() < least_gain:
            break
        centres, labels, errors = grown, regrouped, remaining
    return kmeans(points, centres, MOST_ROUNDS)


def cluster_like(features: Integers, centroids: Floats) -> tuple[Floats, Integers]:
    """Starting from a reference's centroids gives its k, and keeps a copy out of other local optima."""
    return kmeans(_points(features), centroids, MOST_ROUNDS)


def paired_error(reference: Floats, upload: Floats) -> float:
    """The mean squared error under the best pairing, which is a transport between equal masses."""
    masses = np.ones(len(reference))
    return transport_cost(reference, masses, upload, masses) / int(reference.shape[1])


def log_difference(reference: Floats, upload: Floats) -> float:
    """Between the centroids' covariances, which need a wide ridge: a few centroids span few of 29 axes."""
    return float(np.linalg.norm(log_covariance(reference.T, 0.1) - log_covariance(upload.T, 0.1)))


def gabor_kmeans(
    name: str,
    summary: str,
    distance: Callable[[Floats, Floats], float] = paired_error,
    count: int | None = None,
    paper_threshold: float | None = 6.8,
) -> Method:
    def extract(specimen: Specimen, role: Role) -> Descriptor:
        features = pixel_features(specimen)
        return {"centroids": cluster(features, count)[0]} if role == "reference" else {"features": features}

    def measure(reference: Descriptor, upload: Descriptor) -> float:
        centroids, _ = cluster_like(upload["features"], reference["centroids"])
        return distance(reference["centroids"], centroids)

    return Method(name, summary, extract, measure, paper_threshold)


GABOR_KMEANS = gabor_kmeans("gabor-kmeans", "centroids of colour and Gabor texture, with an automatic k")
GABOR_KMEANS_5 = gabor_kmeans("gabor-kmeans-5", "Gabor centroids with k = 5", count=5)
GABOR_KMEANS_LOG = gabor_kmeans(
    "gabor-kmeans-log", "Gabor centroids, by log difference", log_difference, paper_threshold=None
)
