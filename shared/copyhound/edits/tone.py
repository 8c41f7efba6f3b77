"""Edits that change colours and detail, and move nothing."""

import cv2
import numpy as np

from copyhound.arrays import Floats, Pixels
from copyhound.edits.scene import Scene, Studio
from copyhound.geometry import resize, scale

LEVELS = np.arange(256, dtype=np.float32) / 255


def _grey(scene: Scene) -> Pixels:
    return cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2GRAY)


def _saturation_matrix(saturation: float) -> Floats:
    return np.asarray(saturation * np.eye(3) + (1 - saturation) * np.array([[0.3, 0.59, 0.11]] * 3))


def _grade(scene: Scene, studio: Studio, strength: float) -> Scene:
    def spread(amount: float) -> float:
        return float(np.exp(studio.uniform(-amount, amount) * strength))

    tint = np.array([spread(0.2) for _ in range(3)])
    curve = (LEVELS[:, None] ** (spread(0.6) * tint) - 0.5) * spread(0.6) + 0.5
    table = (curve * spread(0.5) * 255).clip(0, 255).astype(np.uint8)
    saturated = cv2.transform(scene.pixels, _saturation_matrix(spread(1.0)))
    return scene.repainted(cv2.LUT(saturated, table[None]))


def adjust(scene: Scene, studio: Studio) -> Scene:
    return _grade(scene, studio, 0.45)


def grade(scene: Scene, studio: Studio) -> Scene:
    return _grade(scene, studio, 1.2)


def grey(scene: Scene, studio: Studio) -> Scene:
    return scene.repainted(cv2.cvtColor(_grey(scene), cv2.COLOR_GRAY2RGB))


def recolour(scene: Scene, studio: Studio) -> Scene:
    """Swap the channels, turn the hue, or map brightness between two colours."""
    if studio.chance(0.35):
        return scene.repainted(cv2.transform(scene.pixels, np.eye(3)[studio.sample(range(3), 3)]))
    if studio.chance(0.6):
        hsv = cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2HSV_FULL)
        hsv[..., 0] += np.uint8(studio.randrange(256))
        return scene.repainted(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL))
    dark, light = studio.arrays.uniform(0, 100, 3), studio.arrays.uniform(140, 255, 3)
    table = (dark + LEVELS[:, None] * (light - dark)).astype(np.uint8)
    return scene.repainted(cv2.LUT(grey(scene, studio).pixels, table[None]))


def invert(scene: Scene, studio: Studio) -> Scene:
    return scene.repainted(255 - scene.pixels)


def solarise(scene: Scene, studio: Studio) -> Scene:
    folded = np.where(studio.uniform(0.5, 0.9) < LEVELS, 1 - LEVELS, LEVELS)
    return scene.repainted(cv2.LUT(scene.pixels, (folded * 255).astype(np.uint8)))


def equalise(scene: Scene, studio: Studio) -> Scene:
    return scene.repainted(cv2.merge([cv2.equalizeHist(plane) for plane in cv2.split(scene.pixels)]))


def posterise(scene: Scene, studio: Studio) -> Scene:
    steps = studio.randint(2, 6)
    table = np.floor(LEVELS * 0.999 * steps) / (steps - studio.randint(0, 1)) * 255
    return scene.repainted(cv2.LUT(scene.pixels, table.astype(np.uint8)))


def dither(scene: Scene, studio: Studio) -> Scene:
    screen = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]]) * 16 + 8
    limits = np.tile(screen, (scene.height // 4 + 1, scene.width // 4 + 1))
    source = grey(scene, studio) if studio.chance(0.6) else scene
    dots = source.pixels > limits[: scene.height, : scene.width, None]
    return scene.repainted(cv2.GaussianBlur(dots.astype(np.uint8) * 255, (0, 0), 0.7))


def sketch(scene: Scene, studio: Studio) -> Scene:
    """A pencil drawing, or flat paint inside its lines."""
    brightness = _grey(scene)
    surround = cv2.GaussianBlur(brightness, (0, 0), scene.width * studio.uniform(0.006, 0.02))
    lines = cv2.cvtColor(cv2.divide(brightness, surround, scale=255), cv2.COLOR_GRAY2RGB)
    if studio.chance(0.5):
        return scene.repainted(lines)
    return scene.repainted(cv2.multiply(cv2.medianBlur(scene.pixels, 5), lines, scale=1 / 255))


def emboss(scene: Scene, studio: Studio) -> Scene:
    """Only the edges: as a relief, or glowing on black."""
    soft = cv2.GaussianBlur(scene.pixels, (0, 0), max(scene.width / 400, 0.6))
    if studio.chance(0.5):
        return scene.repainted(
            cv2.multiply(cv2.morphologyEx(soft, cv2.MORPH_GRADIENT, np.ones((3, 3))), (3,) * 3)
        )
    return scene.repainted(cv2.addWeighted(soft, 2.5, np.roll(soft, (2, 2), axis=(0, 1)), -2.5, 128))


def glitch(scene: Scene, studio: Studio) -> Scene:
    """Pull the colour planes apart, and slip a few bands sideways."""
    pixels, reach = scene.pixels.copy(), scene.width // 40 + 1
    for plane in (0, 2):
        pixels[..., plane] = np.roll(pixels[..., plane], studio.randint(-reach, reach), axis=1)
    for _ in range(studio.randint(0, 5)):
        band = studio.box(1, studio.uniform(0.02, 0.1)).cut(pixels)
        band[:] = np.roll(band, studio.randint(-3 * reach, 3 * reach), axis=1)
    return scene.repainted(pixels)


def moire(scene: Scene, studio: Studio) -> Scene:
    """The coloured ripples of a photographed screen."""
    phase = cv2.resize(
        studio.arrays.uniform(0, 90, (3, 3)).astype(np.float32), (128, 128), interpolation=cv2.INTER_CUBIC
    )
    waves = np.sin(phase[..., None] + studio.arrays.uniform(0, 2, 3).astype(np.float32))
    ripples = resize((128 + 127 * waves).astype(np.uint8), scene.width, scene.height)
    amount = studio.uniform(0.08, 0.3)
    return scene.repainted(cv2.addWeighted(scene.pixels, 1, ripples, amount, -128 * amount))


def blur(scene: Scene, studio: Studio) -> Scene:
    reach = max(scene.width, scene.height) * studio.uniform(0.003, 0.018)
    if studio.chance(0.25):
        streak = [max(round(4 * reach), 2), 1]
        studio.shuffle(streak)
        return scene.repainted(cv2.blur(scene.pixels, streak))
    return scene.repainted(cv2.GaussianBlur(scene.pixels, (0, 0), reach))


def sharpen(scene: Scene, studio: Studio) -> Scene:
    amount = studio.uniform(0.5, 3)
    soft = cv2.GaussianBlur(scene.pixels, (0, 0), studio.uniform(0.7, 1.5))
    return scene.repainted(cv2.addWeighted(scene.pixels, 1 + amount, soft, -amount, 0))


def pixelate(scene: Scene, studio: Studio) -> Scene:
    blocks = scale(scene.pixels, studio.uniform(28, 100) / max(scene.width, scene.height))
    size = (scene.width, scene.height)
    return scene.repainted(cv2.resize(blocks, size, interpolation=cv2.INTER_NEAREST_EXACT))


def _noise_reach(scene: Scene) -> float:
    # Noise that ruins a thumbnail is barely seen in a large picture.
    return min(max(scene.width, scene.height) / 400, 1.2)


def noise(scene: Scene, studio: Studio) -> Scene:
    grain = studio.arrays.integers(0, 256, scene.pixels.shape, np.uint8)
    amount = studio.uniform(0.1, 0.9) * _noise_reach(scene)
    return scene.repainted(cv2.addWeighted(scene.pixels, 1, grain, amount, -128 * amount))


def speckle(scene: Scene, studio: Studio) -> Scene:
    """Overwrite scattered pixels with others of the picture, or with salt and pepper."""
    flat = scene.pixels.reshape(-1, 3).copy()
    count = int(len(flat) * studio.uniform(0.03, 0.35) * _noise_reach(scene))
    targets, sources = studio.arrays.integers(0, len(flat), (2, count))
    flat[targets] = flat[sources] if studio.chance(0.7) else (sources % 2 * 255)[:, None]
    return scene.repainted(flat.reshape(scene.pixels.shape))


def light(scene: Scene, studio: Studio) -> Scene:
    """Uneven light: a vignette, a shadow or glare."""
    field = studio.arrays.integers(70, 256, (3, 3, 1), np.uint8).repeat(3, axis=2)
    shade = resize(field, scene.width, scene.height)
    if studio.chance(0.6):
        return scene.repainted(cv2.multiply(scene.pixels, shade, scale=1 / 220))
    return scene.repainted(255 - cv2.multiply(255 - scene.pixels, shade, scale=1 / 255))


def compress(scene: Scene, studio: Studio, quality: int | None = None) -> Scene:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality or studio.randint(10, 70)]
    decoded = cv2.imdecode(cv2.imencode(".jpg", scene.pixels[..., ::-1], options)[1], cv2.IMREAD_COLOR_RGB)
    return scene.repainted(np.asarray(decoded))


def reduce(scene: Scene, studio: Studio) -> Scene:
    return scene.repainted(scale(scene.pixels, studio.uniform(0.35, 0.9)))
