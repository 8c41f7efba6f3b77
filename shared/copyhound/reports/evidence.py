"""A match as one picture: the reference, the upload, and the upload aligned with the reference."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from copyhound.arrays import Pixels
from copyhound.comparing import Comparison
from copyhound.findings import Region
from copyhound.geometry import project, scale, shrink, unit_to_pixel

HEIGHT = 360
GAP = 20
CAPTION = 34
OUTLINE = (255, 45, 120)
INK = (30, 34, 44)


def _corners(region: Region, pixels: Pixels) -> Pixels:
    unit = np.array(region.corners, np.float32)
    return project(unit_to_pixel(pixels.shape[1], pixels.shape[0]), unit)


def _fitted(pixels: Pixels) -> Pixels:
    return scale(pixels, min(HEIGHT / pixels.shape[0], 2 * HEIGHT / pixels.shape[1]))


def _outlined(pixels: Pixels, region: Region | None) -> Pixels:
    drawn = pixels.copy()
    if region:
        outline = np.rint(_corners(region, pixels)).astype(np.int32)
        for colour, width in (((255, 255, 255), 6), (OUTLINE, 3)):
            cv2.polylines(drawn, [outline], True, colour, width, cv2.LINE_AA)
    return drawn


def _aligned(upload: Pixels, found: Region, reference: Pixels, copied: Region) -> Pixels:
    matrix = cv2.getPerspectiveTransform(_corners(found, upload), _corners(copied, reference))
    return cv2.warpPerspective(upload, matrix, reference.shape[1::-1], borderValue=(225, 225, 225))


def draw_evidence(comparison: Comparison) -> Image.Image:
    reference, found, copied = (
        _fitted(comparison.reference_pixels),
        comparison.upload_region,
        comparison.reference_region,
    )
    panels = {
        "Reference": _outlined(reference, copied),
        "Upload": _outlined(_fitted(comparison.upload_pixels), found),
    }
    if found and copied:
        panels["Upload, aligned"] = _aligned(shrink(comparison.upload_pixels, 1024), found, reference, copied)

    widths = [max(panel.shape[1], 160) + GAP for panel in panels.values()]
    sheet = Image.new("RGB", (GAP + sum(widths), HEIGHT + 2 * CAPTION + GAP), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(18)
    for number, (title, panel) in enumerate(panels.items()):
        left = GAP + sum(widths[:number])
        pen.text((left, GAP / 2), title, INK, font)
        sheet.paste(Image.fromarray(panel), (left, CAPTION + 4))
    summary = ", ".join([f"{comparison.verdict}: score {comparison.score:.3f}", *comparison.edits])
    pen.text((GAP, HEIGHT + CAPTION + 16), summary, INK, font)
    return sheet
