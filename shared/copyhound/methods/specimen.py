"""A picture under study, with the work that several methods share."""

import math
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from copyhound.arrays import Integers, Pixels
from copyhound.geometry import Box, resize, scale

WORKING_SIDE = 256
SMALLEST_SIDE = 8
SIFT_AREA = 24_000
MOST_KEYPOINTS = 256


class Specimen:
    def __init__(self, pixels: Pixels, *, full_size: bool = False) -> None:
        """`full_size` turns every reduction off, to measure what reducing costs."""
        self.original = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels
        self.full_size = full_size

    @cached_property
    def pixels(self) -> Pixels:
        """RGB at the working size, so that a resized copy looks like its original."""
        if self.full_size:
            return self.original
        height, width = self.original.shape[:2]
        factor = WORKING_SIDE / max(height, width)
        return resize(self.original, *(max(round(side * factor), SMALLEST_SIDE) for side in (width, height)))

    @cached_property
    def grey(self) -> Pixels:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    @cached_property
    def sift(self) -> tuple[Sequence[cv2.KeyPoint], Integers]:
        """Keypoints in `sift_picture` and their uint8 (count, 128) descriptors, strongest first."""
        # Lenient limits, because a small picture must still give more keypoints than `sparse` has atoms.
        detector = cv2.SIFT.create(MOST_KEYPOINTS, contrastThreshold=0.004, edgeThreshold=20, sigma=1.2)
        points, descriptors = detector.detectAndCompute(self.sift_picture, None)
        if not points:
            return [], np.empty((0, 128), np.uint8)
        ranks = [(-point.response, point.pt, point.angle) for point in points]
        order = sorted(range(len(points)), key=ranks.__getitem__)[:MOST_KEYPOINTS]
        return [points[index] for index in order], np.asarray(descriptors, np.uint8)[order]

    @cached_property
    def sift_picture(self) -> Pixels:
        factor = math.sqrt(SIFT_AREA / self.grey.size)
        return self.grey if self.full_size or factor >= 1 else scale(self.grey, factor)


def segments(columns: int, rows: int) -> list[Box]:
    """A grid over the picture, row by row."""
    return [
        Box(column / columns, row / rows, (column + 1) / columns, (row + 1) / rows)
        for row in range(rows)
        for column in range(columns)
    ]
