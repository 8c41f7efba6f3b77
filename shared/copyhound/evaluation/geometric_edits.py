"""Tests the claim that sparse representation survives geometric edits, where PSNR and SSIM do not."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from copyhound.arrays import Floats, Pixels
from copyhound.evaluation.contenders import closeness, method_values, own_is_nearest
from copyhound.evaluation.report import Report
from copyhound.geometry import resize
from copyhound.methods import Method
from copyhound.methods.forms import FORMS, forms_of

EDITS = {
    name: FORMS[name]
    for name in (
        "half size",
        "rotate 22.5°",
        "rotate 45°",
        "rotate 90°",
        "rotate 180°",
        "shift right 20%",
        "crop to 70%",
        "shear 20%",
        "perspective",
        "mirror",
    )
}
SIDE = 128
"""PSNR and SSIM need equal sizes, so they get grey squares."""


def ssim(first: Pixels, second: Pixels) -> float:
    """Structural similarity of two grey pictures, with its authors' window and constants."""
    a, b = first.astype(np.float32), second.astype(np.float32)
    mean_a, mean_b, squares, product = (
        cv2.GaussianBlur(plane, (11, 11), 1.5)[5:-5, 5:-5] for plane in (a, b, a * a + b * b, a * b)
    )
    level_product, level_squares = mean_a * mean_b, mean_a**2 + mean_b**2
    luminance = (2 * level_product + 2.55**2) / (level_squares + 2.55**2)
    structure = (2 * (product - level_product) + 7.65**2) / (squares - level_squares + 7.65**2)
    return float((luminance * structure).mean())


def _pixel_values(
    measure: Callable[[Pixels, Pixels], float], references: Sequence[Pixels], uploads: Sequence[Pixels]
) -> Floats:
    held, shown = (
        [cv2.cvtColor(resize(pixels, SIDE, SIDE), cv2.COLOR_RGB2GRAY) for pixels in side]
        for side in (references, uploads)
    )
    return np.array([[measure(reference, upload) for reference in held] for upload in shown])


def run(photos: Sequence[Pixels], methods: Iterable[Method], folder: Path) -> Report:
    report = Report(folder, "Geometric edits")
    uploads = [upload for photo in photos for upload in forms_of(photo, EDITS)]
    values = {"PSNR": _pixel_values(cv2.PSNR, photos, uploads), "SSIM": _pixel_values(ssim, photos, uploads)}
    for method in methods:
        logging.getLogger(__name__).info("running %s", method.name)
        values[method.name] = closeness(method, method_values(method, photos, uploads))
    shape = (len(photos), len(EDITS), len(photos))
    counts = {name: own_is_nearest(table.reshape(shape)).sum(axis=0) for name, table in values.items()}
    rows = [*zip(EDITS, *counts.values(), strict=True), ("all", *map(sum, counts.values()))]
    report.table(f"Uploads nearest to their own photo, of {len(photos)} an edit", ["edit", *counts], rows)
    figure = Figure((12, 4.5), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(counts)
    for place, (name, heights) in enumerate(counts.items()):
        axes.bar(np.arange(len(EDITS)) - 0.4 + place * width, heights, width, align="edge", label=name)
    axes.set(ylabel="nearest to their own photo", xticks=range(len(EDITS)), xticklabels=list(EDITS))
    figure.legend(loc="outside upper center", ncols=5)
    report.plot("geometric-edits", figure)
    return report
