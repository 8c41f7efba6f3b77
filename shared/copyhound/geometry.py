"""Boxes, outlines and maps in unit coordinates, where a picture spans 0 to 1 on both axes."""

from typing import NamedTuple

import cv2
import numpy as np

from copyhound.arrays import Floats, Matrix, Pixels

UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
QUARTER_TURN = np.array([[0.0, 1, 0], [-1, 0, 1], [0, 0, 1]])
"""Where `numpy.rot90` sends each point."""


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, points: Floats) -> "Box":
        return cls(*points.min(axis=0).tolist(), *points.max(axis=0).tolist())

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def matrix(self) -> Matrix:
        """The map from the unit square onto this box."""
        return np.array([[self.width, 0, self.left], [0, self.height, self.top], [0, 0, 1.0]])

    @property
    def corners(self) -> Floats:
        return UNIT_SQUARE * (self.width, self.height) + (self.left, self.top)

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        shared = max(width, 0) * max(height, 0)
        return shared / (self.area + other.area - shared)

    def place(self, inner: "Box") -> "Box":
        """Where a box given in this box's own coordinates lies in the whole picture."""
        return Box(
            self.left + inner.left * self.width,
            self.top + inner.top * self.height,
            self.left + inner.right * self.width,
            self.top + inner.bottom * self.height,
        )

    def cut(self, pixels: Pixels) -> Pixels:
        """A writable view of the pixels in this box, at least one wide and high."""
        height, width = pixels.shape[:2]
        left = min(max(round(self.left * width), 0), width - 1)
        top = min(max(round(self.top * height), 0), height - 1)
        right = max(round(self.right * width), left + 1)
        return pixels[top : max(round(self.bottom * height), top + 1), left:right]


WHOLE = Box(0.0, 0.0, 1.0, 1.0)


def inverse(matrix: Matrix) -> Matrix:
    """For 3x3 matrices, OpenCV is ten times faster than NumPy."""
    return cv2.invert(matrix)[1]


def onto(corners: Floats) -> Matrix:
    """The map from the unit square onto a quadrilateral."""
    return cv2.getPerspectiveTransform(UNIT_SQUARE, corners.astype(np.float32))


def clockwise(outline: Floats) -> Floats:
    """A convex outline's points, clockwise from the top left."""
    offsets = outline - outline.mean(axis=0)
    return outline[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]


def project(matrix: Matrix, points: Floats) -> Floats:
    return cv2.perspectiveTransform(points.reshape(-1, 1, 2), matrix).reshape(-1, 2)


def clip_to_picture(outline: Floats) -> Floats:
    """The part of a convex outline that lies inside the unit square; it may have no points."""
    # OpenCV's intersection is unreliable on shared edges, so the outline is shrunk by a hair.
    centre = outline.mean(axis=0)
    shrunk = (centre + (outline - centre) * 0.9999).astype(np.float32)
    area, clipped = cv2.intersectConvexConvex(shrunk * 1000, UNIT_SQUARE * 1000)
    return clipped.reshape(-1, 2) / 1000 if area > 0 else np.empty((0, 2), np.float32)


def area_of(outline: Floats) -> float:
    return float(cv2.contourArea(outline.astype(np.float32))) if len(outline) > 2 else 0.0


def unit_to_pixel(width: int, height: int) -> Matrix:
    """The map to OpenCV's coordinates, where whole numbers are pixel centres."""
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1.0]])


def rasterise(outline: Floats, width: int, height: int) -> Pixels:
    """A mask that is 1 inside a convex outline."""
    corners = project(unit_to_pixel(width, height), outline).round().astype(np.int32)
    return cv2.fillConvexPoly(np.zeros((height, width), np.uint8), corners, [1])


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Halving first comes close to area averaging, and is several times faster."""
    while pixels.shape[1] >= 2 * width or pixels.shape[0] >= 2 * height:
        rows, columns = pixels.shape[:2]
        size = (
            columns // 2 if columns >= 2 * width else columns,
            rows // 2 if rows >= 2 * height else rows,
        )
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)


def scale(pixels: Pixels, factor: float) -> Pixels:
    height, width = pixels.shape[:2]
    return resize(pixels, max(round(width * factor), 1), max(round(height * factor), 1))


def shrink(pixels: Pixels, longest_side: int) -> Pixels:
    """Reduce a picture to fit a square; a smaller one is returned as it is."""
    factor = longest_side / max(pixels.shape[:2])
    return scale(pixels, factor) if factor < 1 else pixels


def rectify(pixels: Pixels, matrix: Matrix, width: int, height: int) -> Pixels:
    """Resample the quadrilateral onto which a map sends the unit square."""
    rows, columns = pixels.shape[:2]
    corners = project(matrix, UNIT_SQUARE) * (columns, rows)
    left, top = np.floor(corners.min(axis=0) - 2).clip(0, (columns - 1, rows - 1)).astype(int).tolist()
    right, bottom = (
        np.ceil(corners.max(axis=0) + 2).clip((left + 1, top + 1), (columns, rows)).astype(int).tolist()
    )
    part = pixels[top:bottom, left:right]
    step = np.hypot((corners[1] - corners[0]) / width, (corners[3] - corners[0]) / height)
    if step.max() > 1.4:
        part = resize(part, *np.ceil(part.shape[1::-1] / step.clip(1)).astype(int).tolist())
    box = Box(left / columns, top / rows, right / columns, bottom / rows)
    to_part = unit_to_pixel(part.shape[1], part.shape[0]) @ inverse(box.matrix) @ matrix
    return cv2.warpPerspective(
        part,
        to_part @ inverse(unit_to_pixel(width, height)),
        (width, height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
