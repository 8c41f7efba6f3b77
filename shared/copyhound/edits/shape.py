"""Edits that crop, turn and bend a picture."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from copyhound.arrays import Floats
from copyhound.edits.scene import Scene, Studio
from copyhound.geometry import QUARTER_TURN, UNIT_SQUARE, inverse, onto, resize, unit_to_pixel


def _crop(scene: Scene, studio: Studio, least_area: float, most_area: float) -> Scene:
    side = math.sqrt(studio.uniform(least_area, most_area))
    aspect = math.exp(studio.uniform(-1, 1) * min(0.35, -math.log(side)))
    return scene.cropped(studio.box(side * aspect, side / aspect))


def trim(scene: Scene, studio: Studio) -> Scene:
    return _crop(scene, studio, 0.72, 0.99)


def crop(scene: Scene, studio: Studio) -> Scene:
    return _crop(scene, studio, 0.38, 0.75)


def tight_crop(scene: Scene, studio: Studio) -> Scene:
    return _crop(scene, studio, 0.15, 0.4)


def stretch(scene: Scene, studio: Studio) -> Scene:
    factor = math.exp(studio.uniform(-0.35, 0.35))
    width, height = math.ceil(scene.width * factor), math.ceil(scene.height / factor)
    return scene.repainted(resize(scene.pixels, width, height))


def mirror(scene: Scene, studio: Studio) -> Scene:
    return scene.moved(cv2.flip(scene.pixels, 1), np.array([[-1.0, 0, 1], [0, 1, 0], [0, 0, 1]]))


def turn(scene: Scene, studio: Studio) -> Scene:
    turns = studio.randint(1, 3)
    pixels = np.ascontiguousarray(np.rot90(scene.pixels, turns))
    return scene.moved(pixels, np.linalg.matrix_power(QUARTER_TURN, turns))


def warp_corners(scene: Scene, corners: Floats, backdrop: Scene) -> Scene:
    """Draw a scene over a backdrop, with its corners at the given unit coordinates."""
    matrix = onto(corners)
    in_pixels = (
        unit_to_pixel(backdrop.width, backdrop.height)
        @ matrix
        @ inverse(unit_to_pixel(scene.width, scene.height))
    )
    pixels = backdrop.pixels.copy()
    size = (backdrop.width, backdrop.height)
    cv2.warpPerspective(scene.pixels, in_pixels, size, pixels, borderMode=cv2.BORDER_TRANSPARENT)
    return Scene(pixels, backdrop.placements + scene.moved(pixels, matrix).placements)


def _deform(scene: Scene, studio: Studio, linear: Floats) -> Scene:
    """Apply a 2x2 map about the centre, on a canvas that grows to fit it or stays as it was."""
    size = np.array([scene.width, scene.height], float)
    corners = (UNIT_SQUARE - 0.5) * size @ linear.T
    canvas = np.ptp(corners, axis=0) if studio.chance(0.6) else size * studio.uniform(0.75, 1)
    return warp_corners(scene, corners / canvas + 0.5, Scene.blank(canvas[0], canvas[1], studio.colour()))


def _rotate(scene: Scene, studio: Studio, degrees: float) -> Scene:
    return _deform(scene, studio, cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2])


def tilt(scene: Scene, studio: Studio) -> Scene:
    return _rotate(scene, studio, studio.uniform(-12, 12))


def rotate(scene: Scene, studio: Studio) -> Scene:
    return _rotate(scene, studio, studio.choice([-1, 1]) * studio.uniform(12, 50))


def shear(scene: Scene, studio: Studio) -> Scene:
    linear = np.array([[1, studio.uniform(-0.55, 0.55)], [0, 1]])
    return _deform(scene, studio, linear if studio.chance(0.5) else linear.T)


def perspective(scene: Scene, studio: Studio) -> Scene:
    inward = studio.arrays.uniform(-0.08, 0.22, (4, 2)) * (1 - 2 * UNIT_SQUARE)
    backdrop = Scene.blank(scene.width, scene.height, studio.colour())
    return warp_corners(scene, UNIT_SQUARE + inward, backdrop)


def bend(scene: Scene, studio: Studio, reach: float = 0.025) -> Scene:
    """Push pixels about smoothly, by a share of the picture's size. Placements do not follow."""
    knots = studio.randint(3, 6)
    push = studio.arrays.uniform(-reach, reach, (knots, knots, 2)).astype(np.float32)
    field = cv2.resize(push * scene.width, (scene.width, scene.height), interpolation=cv2.INTER_CUBIC)
    across = field[..., 0] + np.arange(scene.width, dtype=np.float32)
    down = field[..., 1] + np.arange(scene.height, dtype=np.float32)[:, None]
    bent = cv2.remap(scene.pixels, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return scene.repainted(bent)


def _displace(scene: Scene, source_of: Callable[[Floats], Floats]) -> Scene:
    """Fill each point from another. Points are complex, from -1 to 1. Placements do not follow."""
    across, down = np.meshgrid(np.linspace(-1, 1, scene.width), np.linspace(-1, 1, scene.height))
    moved = source_of(across + 1j * down) + 1 + 1j
    sources = (
        np.dstack([moved.real * (scene.width - 1), moved.imag * (scene.height - 1)]).astype(np.float32) / 2
    )
    return scene.repainted(
        cv2.remap(scene.pixels, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    )


def twirl(scene: Scene, studio: Studio) -> Scene:
    """Turn or swell the middle, less and less toward the edges."""
    radius, power = studio.uniform(0.6, 1.4), studio.uniform(1, 2)
    change = 1j * studio.uniform(-1.2, 1.2) if studio.chance(0.6) else studio.uniform(-0.5, 0.5)
    return _displace(scene, lambda at: at * np.exp((1 - np.abs(at) / radius).clip(0) ** power * change))


def lens(scene: Scene, studio: Studio) -> Scene:
    """Bulge or pinch the whole picture, as a fisheye does."""
    bulge = studio.choice([-0.6, 1]) * studio.uniform(0.05, 0.3)
    return _displace(scene, lambda at: at * (1 + bulge * (np.abs(at) ** 2 - (1 if bulge > 0 else 0))))


def ripple(scene: Scene, studio: Studio) -> Scene:
    height, pace = studio.uniform(0.015, 0.06), studio.uniform(3, 12)
    across, down = studio.choice([(height, 0), (0, height), (height, height)])
    return _displace(
        scene, lambda at: at + across * np.sin(pace * at.imag) + 1j * down * np.sin(pace * at.real)
    )
