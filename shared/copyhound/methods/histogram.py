"""`histogram`: the red, green and blue histograms of the whole picture, joined."""

from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np

from copyhound.arrays import Floats, Pixels
from copyhound.methods.method import Descriptor, Method, Role
from copyhound.methods.specimen import Specimen

BINS = 192
SMOOTHING = 0.01
"""The share of a uniform distribution mixed into both sides of a divergence, so that no bin is empty."""

Divergence: TypeAlias = Callable[[Floats, Floats], float]


def count_colours(pixels: Pixels) -> Floats:
    planes = [cv2.calcHist([pixels], [channel], None, [BINS], [0, 256]) for channel in range(3)]
    return np.concatenate(planes).ravel()


def shares(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(dtype=np.float64))


def overlap_distance(first: Floats, second: Floats) -> float:
    # For two distributions this equals 1 - sum(min), and rounding cannot take it below zero.
    return float(np.abs(first - second).sum() / 2)


def kl_divergence(first: Floats, second: Floats) -> float:
    first, second = ((1 - SMOOTHING) * side + SMOOTHING / len(side) for side in (first, second))
    return float(first @ np.log(first / second))


def histogram(name: str, summary: str, divergence: Divergence, paper_threshold: float) -> Method:
    def extract(specimen: Specimen, role: Role) -> Descriptor:
        return {"shares": shares(count_colours(specimen.pixels)).astype(np.float32)}

    def measure(reference: Descriptor, upload: Descriptor) -> float:
        return divergence(reference["shares"], upload["shares"])

    return Method(name, summary, extract, measure, paper_threshold)


HISTOGRAM = histogram("histogram", "RGB histograms, by 1 - overlap", overlap_distance, 0.45)
HISTOGRAM_KL = histogram("histogram-kl", "RGB histograms, by KL divergence", kl_divergence, 0.05)
