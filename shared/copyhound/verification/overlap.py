"""The part that an upload and a reference share under a map, and both pictures' pixels there."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from copyhound.arrays import Floats, Matrix, Pixels
from copyhound.geometry import (
    UNIT_SQUARE,
    Box,
    area_of,
    clip_to_picture,
    inverse,
    project,
    rasterise,
    rectify,
)

LEAST_AREA = 0.02
"""The smallest share of a reference that can be verified."""


@dataclass(frozen=True)
class Overlap:
    reference: Pixels
    upload: Pixels
    matrix: Matrix
    """From the reference to the upload."""
    window: Matrix
    """From the unit square onto the part of the upload that may hold the copy."""

    @cached_property
    def outline(self) -> Floats:
        """The shared part in the reference's coordinates. It has no points if the map folds over."""
        depth = UNIT_SQUARE @ self.matrix[2, :2] + self.matrix[2, 2]
        if not (depth / depth[0] > 0.2).all() or not (depth / depth[0] < 5).all():
            return np.empty((0, 2), np.float32)
        outline: Floats = UNIT_SQUARE
        for to_square in (inverse(self.window) @ self.matrix, self.matrix):
            inside = clip_to_picture(project(to_square, outline))
            if area_of(inside) < 1e-4:
                return inside[:0]
            outline = project(inverse(to_square), inside).clip(0, 1)
        return outline

    def __bool__(self) -> bool:
        return area_of(self.outline) >= LEAST_AREA

    @cached_property
    def box(self) -> Box:
        """The part of the reference that `cut` shows."""
        return Box.around(self.outline)

    @cached_property
    def resolution(self) -> float:
        """The side of a square with as many pixels as the coarser picture has in the shared part."""
        shown = area_of(project(self.matrix, self.outline)) * self.upload.shape[0] * self.upload.shape[1]
        held = area_of(self.outline) * self.reference.shape[0] * self.reference.shape[1]
        return float(np.sqrt(min(shown, held)))

    def cut(self, width: int, height: int) -> tuple[Pixels, Pixels]:
        """The shared part of the reference and of the upload, pixel for pixel."""
        return (
            rectify(self.reference, self.box.matrix, width, height),
            rectify(self.upload, self.matrix @ self.box.matrix, width, height),
        )

    def mask(self, width: int, height: int) -> Pixels:
        """1 where a cut shows both pictures."""
        return rasterise(project(inverse(self.box.matrix), self.outline), width, height)

    def corrected(self, correction: Matrix) -> "Overlap":
        """Follow a map from the reference's cut to the upload's."""
        return replace(self, matrix=self.matrix @ self.box.matrix @ correction @ inverse(self.box.matrix))

    @cached_property
    def in_grey(self) -> "Overlap":
        reference, upload = (
            cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (self.reference, self.upload)
        )
        return replace(self, reference=reference, upload=upload)
