"""The 44 forms that `cnn` learns a picture from, and five more that it never sees."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import cv2
import numpy as np

from copyhound.arrays import Pixels
from copyhound.geometry import Box, shrink
from copyhound.methods import retouching as edit

Edit: TypeAlias = Callable[[Pixels], Pixels]

SIDE = 384
"""Strengths in pixels are meant for pictures of this size, which was the paper's."""
REVISION = 1
"""Raise it whenever a form changes: cached features depend on it."""

NAMED_IN_PAPER: dict[str, Edit] = {
    **{
        f"rotate {degrees}°": partial(edit.rotate, degrees=degrees)
        for degrees in (22.5, 45, 67, 90, 180, 270)
    },
    "cut top left": lambda pixels: edit.cover(pixels, Box(0, 0, 0.4, 0.4), 255),
    "cut top right": lambda pixels: edit.cover(pixels, Box(0.6, 0, 1, 0.4), 255),
    "cut bottom left": lambda pixels: edit.cover(pixels, Box(0, 0.6, 0.4, 1), 255),
    "cut bottom right": lambda pixels: edit.cover(pixels, Box(0.6, 0.6, 1, 1), 255),
    "crayon": edit.crayon,
    "mosaic 6 px": lambda pixels: edit.mosaic(pixels, 6),
    "twist 50°": lambda pixels: edit.twirl(pixels, 50, 1),
    "central swirl 120°": lambda pixels: edit.twirl(pixels, 120, 0.4),
    "width x0.6": lambda pixels: edit.stretch(pixels, 0.6, 1),
    "equalise": edit.equalise,
    "sharpen": lambda pixels: edit.sharpen(pixels, 2),
    "shift right 20%": lambda pixels: edit.move_corners(pixels, (0.2, 0)),
    "shift down 20%": lambda pixels: edit.move_corners(pixels, (0, 0.2)),
}

OURS: dict[str, Edit] = {
    "mirror": lambda pixels: cv2.flip(pixels, 1),
    "flip": lambda pixels: cv2.flip(pixels, 0),
    "shear 20%": lambda pixels: edit.move_corners(pixels, [(0.2, 0), (0, 0), (-0.2, 0), (0, 0)]),
    "perspective": lambda pixels: edit.move_corners(pixels, [(0, 0), (-0.05, 0.15), (-0.05, -0.15), (0, 0)]),
    "half size": lambda pixels: edit.stretch(pixels, 0.5, 0.5),
    "crop to 70%": lambda pixels: Box(0.15, 0.15, 0.85, 0.85).cut(pixels).copy(),
    "border 30 px": lambda pixels: edit.border(pixels, 30),
    "caption": edit.caption,
    "central patch": lambda pixels: edit.cover(pixels, Box(0.35, 0.35, 0.65, 0.65), 128),
    "grey": lambda pixels: edit.saturate(pixels, 0),
    "saturation x2": lambda pixels: edit.saturate(pixels, 2),
    "hue 60°": lambda pixels: edit.turn_hue(pixels, 60),
    "brightness x1.4": lambda pixels: edit.curve(pixels, lambda level: level * 1.4),
    "brightness x0.6": lambda pixels: edit.curve(pixels, lambda level: level * 0.6),
    "contrast x1.6": lambda pixels: edit.curve(pixels, lambda level: (level - 0.5) * 1.6 + 0.5),
    "contrast x0.5": lambda pixels: edit.curve(pixels, lambda level: (level - 0.5) * 0.5 + 0.5),
    "gamma 0.5": lambda pixels: edit.curve(pixels, np.sqrt),
    "posterise to 4": lambda pixels: edit.curve(pixels, lambda level: np.rint(level * 3) / 3),
    "blur 2 px": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 2),
    "motion blur 11 px": lambda pixels: cv2.blur(pixels, (11, 1)),
    "median 5 px": lambda pixels: cv2.medianBlur(pixels, 5),
    "Gaussian noise 0.01": lambda pixels: edit.gaussian_noise(pixels, 0.01),
    "salt and pepper 5%": lambda pixels: edit.salt_and_pepper(pixels, 0.05),
    "JPEG 15": lambda pixels: edit.compress(pixels, 15),
}

FORMS: dict[str, Edit] = {"original": np.copy, **NAMED_IN_PAPER, **OURS}

UNSEEN: dict[str, Edit] = {
    "rotate 10°": lambda pixels: edit.rotate(pixels, 10),
    "noise 15%": lambda pixels: edit.uniform_noise(pixels, 0.15),
    "twist 25°": lambda pixels: edit.twirl(pixels, 25, 1),
    "width x1.4": lambda pixels: edit.stretch(pixels, 1.4, 1),
    "shift left 10%": lambda pixels: edit.move_corners(pixels, (-0.1, 0)),
}


def forms_of(pixels: Pixels, edits: dict[str, Edit] = FORMS) -> list[Pixels]:
    reduced = shrink(pixels, SIDE)
    return [apply(reduced) for apply in edits.values()]
