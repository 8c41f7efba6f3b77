"""Edits that draw over a picture."""

import cv2
import numpy as np

from copyhound.arrays import Pixels
from copyhound.edits.lettering import phrases, stamp, symbols, write
from copyhound.edits.scene import Scene, Studio
from copyhound.geometry import WHOLE, Box, resize

DISC = cv2.circle(np.zeros((96, 96), np.uint8), (48, 48), 47, [255], -1, cv2.LINE_AA)
SQUARE = DISC[40:50, 40:50]


def caption(scene: Scene, studio: Studio) -> Scene:
    pixels = scene.pixels.copy()
    for _ in range(studio.randint(1, 3)):
        box = studio.box(studio.uniform(0.4, 1), studio.uniform(0.05, 0.18))
        if studio.chance(0.2):
            stamp(pixels, SQUARE, box, studio.colour(), studio.uniform(0.5, 1))
        write(pixels, box, studio.colour(), studio)
    return scene.repainted(pixels)


def signature(scene: Scene, studio: Studio) -> Scene:
    pixels = scene.pixels.copy()
    box = studio.box(studio.uniform(0.15, 0.45), studio.uniform(0.03, 0.07))
    write(pixels, box, studio.colour(), studio, studio.uniform(0.5, 1))
    return scene.repainted(pixels)


def watermark(scene: Scene, studio: Studio) -> Scene:
    """A translucent name or symbol, once in the middle or tiled over everything."""
    pixels = scene.pixels.copy()
    mark = studio.choice(phrases(studio.randint(1, 2)) if studio.chance(0.8) else symbols())
    colour = (255, 255, 255) if studio.chance(0.7) else studio.colour()
    if studio.chance(0.5):
        tile = np.pad(mark, ((0, studio.randint(25, 110)), (0, studio.randint(20, 90))))
        rows = studio.randint(3, 8)
        tile = resize(tile, max(scene.width // studio.randint(2, 4), 1), max(scene.height // rows, 1))
        mark = np.vstack([np.roll(np.tile(tile, 3), row * tile.shape[1] // 2) for row in range(rows)])
        slant = cv2.getRotationMatrix2D((0, 0), studio.choice([0, 0, 25, -25]), 1)
        mark, box = cv2.warpAffine(mark, slant, mark.shape[::-1], borderMode=cv2.BORDER_WRAP), WHOLE
    else:
        width = studio.uniform(0.2, 0.45)
        height = min(width * mark.shape[0] / mark.shape[1] * 1.2, 0.3)
        box = Box(0.5 - width, 0.5 - height, 0.5 + width, 0.5 + height)
    stamp(pixels, mark, box, colour, studio.uniform(0.3, 0.9))
    return scene.repainted(pixels)


def badge(scene: Scene, studio: Studio) -> Scene:
    """An opaque label with a logo and a few words, as agencies and channels put in a corner."""
    width, height = studio.uniform(0.2, 0.65), studio.uniform(0.12, 0.35)
    left, top = studio.choice([0, 1 - width, (1 - width) / 2]), studio.choice([0, 1 - height, 1 - height])
    label, pixels, paper = Box(left, top, left + width, top + height), scene.pixels.copy(), studio.colour()
    ink = (255 - paper[0], 255 - paper[1], (paper[2] + 128) % 256)
    logo, words = Box(0.03, 0.08, 0.42, 0.92), Box(0.46, 0.08, 0.97, 0.92)
    if studio.chance(0.5):
        logo, words = (Box(1 - box.right, box.top, 1 - box.left, box.bottom) for box in (logo, words))
    stamp(pixels, SQUARE, label, paper)
    stamp(pixels, studio.choice([DISC, SQUARE, _blob(studio)]), label.place(logo), studio.colour())
    stamp(pixels, studio.choice(symbols()), label.place(logo), studio.colour())
    lines = studio.randint(1, 3)
    for line in range(lines):
        write(pixels, label.place(words.place(Box(0, line / lines, 1, (line + 0.8) / lines))), ink, studio)
    return scene.repainted(pixels)


def _blob(studio: Studio) -> Pixels:
    bumps = resize(studio.arrays.integers(60, 256, (4, 4), np.uint8), *DISC.shape)
    return np.where(bumps > 125, DISC, 0)


def sticker(scene: Scene, studio: Studio) -> Scene:
    pixels = scene.pixels.copy()
    for _ in range(studio.choice([1, 1, 1, 2, 3])):
        side = studio.uniform(0.12, 0.7) * min(scene.width, scene.height)
        box = studio.box(side / scene.width, side / scene.height)
        opacity = min(studio.uniform(0.6, 2), 1)
        if studio.chance(0.75):
            ground = studio.choice([DISC, DISC, SQUARE, _blob(studio)])
            stamp(pixels, ground, box, (255, 205, 60) if studio.chance(0.3) else studio.colour(), opacity)
        for _ in range(studio.randint(1, 2)):
            stamp(pixels, studio.choice(symbols()), box, studio.colour(), opacity)
    return scene.repainted(pixels)


def scribble(scene: Scene, studio: Studio) -> Scene:
    pixels = scene.pixels.copy()
    for _ in range(studio.randint(1, 6)):
        path = studio.arrays.random(2) + studio.arrays.normal(0, 0.15, (5, 2)).cumsum(axis=0)
        points = (path * (scene.width, scene.height)).astype(np.int32)
        thickness = max(round(scene.width * studio.uniform(0.005, 0.05)), 1)
        cv2.polylines(pixels, [points], False, studio.colour(), thickness, cv2.LINE_AA)
    return scene.repainted(pixels)


def stripes(scene: Scene, studio: Studio) -> Scene:
    """Bars, a grille or dashes, from hairlines to bars that hide half of the picture."""
    angle = studio.choice([0, np.pi / 2, studio.uniform(0, np.pi), studio.uniform(0, np.pi)])
    axis = np.linspace(0, 2 ** studio.uniform(1, 5), 256, dtype=np.float32)
    across = axis * np.float32(np.cos(angle)) + axis[:, None] * np.float32(np.sin(angle))
    width = studio.uniform(0.08, 0.55)
    bands = across - np.floor(across) < width
    if studio.chance(0.12):
        bands &= np.rot90(bands)
    elif width < 0.3 and studio.chance(0.25):
        bands |= np.rot90(bands)
    pixels = scene.pixels.copy()
    stamp(pixels, bands.astype(np.uint8) * 255, WHOLE, studio.colour(), min(studio.uniform(0.3, 1.15), 1))
    return scene.repainted(pixels)


def confetti(scene: Scene, studio: Studio) -> Scene:
    """Many small shapes: snow, hearts, sparkles or punched holes."""
    pixels, colour = scene.pixels.copy(), studio.colour()
    mark = studio.choice([DISC, SQUARE, studio.choice(symbols())])
    side = studio.uniform(0.04, 0.16)
    for _ in range(min(round(studio.uniform(0.08, 0.3) / side**2), 30)):
        stamp(pixels, mark, studio.box(side, side), studio.colour() if studio.chance(0.3) else colour)
    return scene.repainted(pixels)


def censor(scene: Scene, studio: Studio) -> Scene:
    """Blur or pixelate a few patches, as is done to faces and logos."""
    pixels = scene.pixels.copy()
    for _ in range(studio.randint(1, 3)):
        patch = studio.box(studio.uniform(0.15, 0.45), studio.uniform(0.15, 0.45)).cut(pixels)
        blocks = resize(patch, *[studio.randint(2, 7)] * 2)
        filling = studio.choice([cv2.INTER_NEAREST, cv2.INTER_CUBIC])
        patch[:] = cv2.resize(blocks, patch.shape[1::-1], interpolation=filling)
    return scene.repainted(pixels)


def cover(scene: Scene, studio: Studio) -> Scene:
    """Hide up to half of the picture behind another, or behind a plain patch."""
    patch = studio.stranger() if studio.chance(0.85) else Scene.blank(8, 8, studio.colour())
    return scene.with_pasted(patch, studio.box(studio.uniform(0.3, 0.72), studio.uniform(0.3, 0.72)))


def blend(scene: Scene, studio: Studio) -> Scene:
    other = resize(studio.stranger().pixels, scene.width, scene.height)
    kept = studio.uniform(0.45, 0.8)
    return scene.repainted(cv2.addWeighted(scene.pixels, kept, other, 1 - kept, 0))
