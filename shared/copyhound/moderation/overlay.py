"""The copied part of two pictures, brought into one frame so that a person can wipe between them."""

import cv2
import numpy as np

from copyhound.arrays import Pixels
from copyhound.findings import Region
from copyhound.geometry import Box, unit_to_pixel

SIDE = 900
OUTSIDE = (128, 128, 128)


def aligned(
    pixels: Pixels, region: Region, reference_region: Region, reference_size: tuple[int, int]
) -> Pixels:
    """Warp a region onto the reference's, and keep the box around that. Both sides give the same size."""
    target = np.array(reference_region.corners, np.float32)
    box = Box.around(target)
    extent = np.maximum(np.array([box.width, box.height]) * reference_size, 1)
    width, height = np.maximum(np.rint(extent * SIDE / extent.max()), 1).astype(int).tolist()
    to_reference = cv2.getPerspectiveTransform(np.array(region.corners, np.float32), target)
    from_pixels = np.linalg.inv(unit_to_pixel(pixels.shape[1], pixels.shape[0]))
    matrix = unit_to_pixel(width, height) @ np.linalg.pinv(box.matrix) @ to_reference @ from_pixels
    return cv2.warpPerspective(pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderValue=OUTSIDE)
