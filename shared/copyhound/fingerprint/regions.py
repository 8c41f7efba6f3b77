"""The parts of an upload that may each be a whole picture."""

import math

import numpy as np

from copyhound.arrays import Pixels
from copyhound.fingerprint import inference
from copyhound.fingerprint.content import content_box
from copyhound.fingerprint.shapes import FINDER_SIDE, STRIDE, cell_centres
from copyhound.geometry import WHOLE, Box, resize

LEAST_CONFIDENCE = 0.2
MOST_BOXES = 9
SAME_BOX = 0.55
SAME_REGION = 0.8
LONGEST_ASPECT = 2.6
MOST_WINDOWS = 48
LARGE_PIXELS = 700_000
SMALL_AREA = 0.1
QUARTERS = [Box(left, top, left + 0.56, top + 0.56) for left in (0, 0.44) for top in (0, 0.44)]
CENTRES = cell_centres(FINDER_SIDE // STRIDE)


def pasted_pictures(pixels: Pixels) -> list[Box]:
    """The finder's boxes, surest first. Each is the average of the cells that agree on it."""
    (logits,), (distances,) = inference.run("finder.onnx", [pixels], FINDER_SIDE)
    confidence = 1 / (1 + np.exp(-logits))
    order = np.argsort(-confidence)[: np.count_nonzero(confidence > LEAST_CONFIDENCE)]
    edges = np.hstack([CENTRES - distances[:, :2], CENTRES + distances[:, 2:]]).clip(0, 1)[order]
    weights, boxes = confidence[order] ** 4, list[Box]()
    while len(edges) and len(boxes) < MOST_BOXES:
        areas = (edges[:, 2:] - edges[:, :2]).prod(axis=1)
        extent = np.minimum(edges[:, 2:], edges[0, 2:]) - np.maximum(edges[:, :2], edges[0, :2])
        shared = extent.clip(0).prod(axis=1)
        same = shared >= SAME_BOX * (areas + areas[0] - shared)
        # A lone, unsure cell is most often one that straddles two pictures.
        if same.sum() > 1 or weights[0] > 0.4**4:
            boxes.append(Box(*(weights[same] @ edges[same] / weights[same].sum()).tolist()))
        edges, weights = edges[~same], weights[~same]
    return boxes


def _windows(width: int, height: int) -> list[Box]:
    """Overlapping pieces of a long screenshot or strip, in which its pictures are large enough to see."""
    aspect = max(width, height) / min(width, height)
    if aspect <= LONGEST_ASPECT:
        return []
    length = max(2 / aspect, 2 / (MOST_WINDOWS + 1))
    starts = np.linspace(0, 1 - length, math.ceil(2 / length) - 1).tolist()
    return [Box(0, at, 1, at + length) if height > width else Box(at, 0, at + length, 1) for at in starts]


def _small_pictures(pixels: Pixels) -> list[Box]:
    """A closer look at each quarter of a large picture, for what is too small to see in the whole."""
    if pixels.shape[0] * pixels.shape[1] < LARGE_PIXELS:
        return []
    halfway = resize(pixels, *[round(FINDER_SIDE / QUARTERS[0].width)] * 2)
    return [
        quarter.place(box)
        for quarter in QUARTERS
        for box in pasted_pictures(quarter.cut(halfway))
        if box.area < SMALL_AREA
    ]


def _boxes_in(pixels: Pixels) -> list[Box]:
    thumbnail = resize(pixels, FINDER_SIDE, FINDER_SIDE)
    inside = content_box(thumbnail)
    boxes = [inside, *pasted_pictures(thumbnail)]
    if inside.area < 0.25:
        boxes += map(inside.place, pasted_pictures(inside.cut(pixels)))
    return boxes


def find_regions(pixels: Pixels) -> list[Box]:
    """The whole, what lies inside plain margins, and each picture that seems pasted in."""
    windows = _windows(pixels.shape[1], pixels.shape[0])
    boxes = [window.place(box) for window in [WHOLE, *windows] for box in _boxes_in(window.cut(pixels))]
    regions = [WHOLE]
    for box in boxes + ([] if windows else _small_pictures(pixels)):
        if box.area > 0 and all(box.overlap(known) < SAME_REGION for known in regions):
            regions.append(box)
    return regions
