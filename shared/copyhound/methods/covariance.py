"""`covariance`: how position, brightness and fine detail vary together."""

from collections.abc import Callable

import cv2
import numpy as np

from copyhound.arrays import Floats, Pixels
from copyhound.methods.method import Descriptor, Method, Role
from copyhound.methods.specimen import Specimen, segments

MEAN_FILTER = (15, 15)
RIDGE = 1e-4
"""Added to every variance, so that a blank or grey picture has a logarithm too."""

# Central differences of order 0 to 3.
_DIFFERENCES = [
    np.array(taps, np.float32) / 2**order
    for order, taps in enumerate(([1], [-1, 0, 1], [1, 0, -2, 0, 1], [-1, 0, 3, 0, -3, 0, 1]))
]


def log_covariance(samples: Floats, ridge: float = RIDGE) -> Floats:
    """The matrix logarithm of the covariance of (features, count) samples."""
    centred = samples - samples.mean(axis=1, keepdims=True, dtype=np.float64)
    values, vectors = np.linalg.eigh(centred @ centred.T / max(samples.shape[1] - 1, 1))
    return np.asarray(vectors * np.log(values.clip(0) + ridge) @ vectors.T)


def _smooth(pixels: Pixels) -> Floats:
    return cv2.boxFilter(pixels, cv2.CV_32F, MEAN_FILTER)


def _derivative(plane: Floats, across: int, down: int) -> Floats:
    return cv2.sepFilter2D(plane, -1, _DIFFERENCES[across], _DIFFERENCES[down])


def five_features(specimen: Specimen) -> list[Floats]:
    """x, y, luminance and its two third derivatives."""
    luminance = _smooth(specimen.grey)
    height, width = luminance.shape
    across = np.broadcast_to(np.linspace(0, 1, width, dtype=np.float32), luminance.shape)
    down = np.broadcast_to(np.linspace(0, 1, height, dtype=np.float32)[:, None], luminance.shape)
    return [across, down, luminance, _derivative(luminance, 3, 0), _derivative(luminance, 0, 3)]


def twelve_features(specimen: Specimen) -> list[Floats]:
    """Adds colour and the lower derivatives. Green is left out, as it follows from the other three."""
    planes = five_features(specimen)
    red, _, blue = cv2.split(_smooth(specimen.pixels))
    orders = ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
    return [*planes, red, blue, *(_derivative(planes[2], *order) for order in orders)]


def _measure(reference: Descriptor, upload: Descriptor) -> float:
    return float(np.linalg.norm(reference["logarithms"] - upload["logarithms"], axis=(1, 2)).mean())


def covariance(
    name: str,
    summary: str,
    features: Callable[[Specimen], list[Floats]] = five_features,
    grid: tuple[int, int] = (1, 1),
    paper_threshold: float | None = None,
) -> Method:
    """The method for a grid of (columns, rows), whose segments' distances are averaged."""

    def extract(specimen: Specimen, role: Role) -> Descriptor:
        planes = features(specimen)
        parts = [np.stack([box.cut(plane) for plane in planes]) for box in segments(*grid)]
        logarithms = [log_covariance(part.reshape(len(planes), -1)) for part in parts]
        return {"logarithms": np.array(logarithms, np.float32)}

    return Method(name, summary, extract, _measure, paper_threshold)


COVARIANCE = covariance("covariance", "the covariance of 5 features of a pixel", paper_threshold=0.3)
COVARIANCE_12 = covariance("covariance-12", "the covariance of 12 features of a pixel", twelve_features)
SEGMENTED_COVARIANCE = covariance("segmented-covariance", "a covariance for each of 6 segments", grid=(3, 2))
