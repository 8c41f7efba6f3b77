"""A picture being edited, and the source of chance and of other pictures for its edits."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from copyhound.arrays import Floats, Matrix, Pixels
from copyhound.geometry import UNIT_SQUARE, Box, area_of, clip_to_picture, inverse, project, resize

Colour: TypeAlias = tuple[int, int, int]
STRANGER = -1
"""The source number of a picture that was only used as material."""


@dataclass(frozen=True)
class Placement:
    """Where a source picture lies in a scene: the map from it, and the outline of what is left."""

    source: int
    matrix: Matrix
    outline: Floats


@dataclass(frozen=True)
class Scene:
    pixels: Pixels
    placements: tuple[Placement, ...] = ()

    @classmethod
    def of(cls, pixels: Pixels, source: int = STRANGER) -> "Scene":
        return cls(pixels, (Placement(source, np.eye(3), UNIT_SQUARE),))

    @classmethod
    def blank(cls, width: float, height: float, colour: Colour) -> "Scene":
        row = np.full((1, max(round(width), 8), 3), colour, np.uint8)
        return cls(np.repeat(row, max(round(height), 8), axis=0))

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    def repainted(self, pixels: Pixels) -> "Scene":
        """The same layout with other pixels, at any size."""
        return Scene(pixels, self.placements)

    def moved(self, pixels: Pixels, matrix: Matrix) -> "Scene":
        """The scene after its content went through a map."""
        placements = (
            Placement(old.source, matrix @ old.matrix, clip_to_picture(project(matrix, old.outline)))
            for old in self.placements
        )
        return Scene(pixels, tuple(new for new in placements if area_of(new.outline) > 0))

    def cropped(self, box: Box) -> "Scene":
        return self.moved(np.ascontiguousarray(box.cut(self.pixels)), inverse(box.matrix))

    def with_pasted(self, other: "Scene", box: Box) -> "Scene":
        pixels = self.pixels.copy()
        target = box.cut(pixels)
        target[:] = resize(other.pixels, target.shape[1], target.shape[0])
        return Scene(pixels, self.placements + other.moved(pixels, box.matrix).placements)


class Studio(random.Random):
    """A seeded generator that also hands out colours, boxes and unrelated pictures."""

    def __init__(self, seed: int, strangers: Sequence[Pixels]) -> None:
        super().__init__(seed)
        self.strangers = strangers
        self.arrays = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def stranger(self) -> Scene:
        return Scene.of(self.choice(self.strangers))

    def colour(self) -> Colour:
        """White and black are as common as all other colours together, as they are in real edits."""
        vivid = (self.randrange(256), self.randrange(256), self.randrange(256))
        return self.choice([(255, 255, 255), (0, 0, 0), vivid, vivid])

    def box(self, width: float, height: float) -> Box:
        """A box of this size anywhere in the picture."""
        width, height = min(width, 1), min(height, 1)
        left, top = self.uniform(0, 1 - width), self.uniform(0, 1 - height)
        return Box(left, top, left + width, top + height)


Edit: TypeAlias = Callable[[Scene, Studio], Scene]
