"""Whether a picture shows anything, and where inside its plain margins."""

import cv2
import numpy as np

from copyhound.arrays import Pixels
from copyhound.geometry import WHOLE, Box, resize

SMALLEST_SIDE = 16
PLAIN_RANGE = 14
"""How far grey levels may spread along a line that still counts as plain, given JPEG's noise."""


def is_featureless(pixels: Pixels) -> bool:
    """Blanks, gradients, stripes and specks: detail that runs one way at most is nobody's work."""
    if min(pixels.shape[:2]) < SMALLEST_SIDE:
        return True
    small = resize(pixels, 64, 64)
    # The mixed derivative is zero wherever a picture is a sum of rows and columns.
    if np.count_nonzero(np.abs(cv2.Sobel(small, cv2.CV_16S, 1, 1)) > 6) < 24:
        return True
    # A slanted edge or gradient has twist, but all of its slopes point along one line.
    across, down = (cv2.Sobel(small, cv2.CV_32F, *axis)[2:-2, 2:-2].ravel() for axis in ((1, 0), (0, 1)))
    first, second, both = float(across @ across), float(down @ down), float(across @ down)
    return first * second - both**2 < 0.004 * (first + second) ** 2


def content_box(pixels: Pixels) -> Box:
    """What is left when rows and columns of one colour are peeled from the edges."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    box = WHOLE
    # Bars may lie inside a border of another colour, and show only once that is gone.
    for _ in range(2):
        part = box.cut(grey)
        spans = []
        for axis in (0, 1):
            busy = np.flatnonzero(part.max(axis=axis) - part.min(axis=axis) > PLAIN_RANGE)
            length = part.shape[1 - axis]
            spans.append((busy[0] / length, (busy[-1] + 1) / length) if len(busy) > 3 else (0, 1))
        inner = Box(float(spans[0][0]), float(spans[1][0]), float(spans[0][1]), float(spans[1][1]))
        if inner == WHOLE:
            break
        box = box.place(inner)
    return box
