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
CENTRES = cell_centres(FINDER_SIDE // STRIDE)


def pasted_pictures(pixels: Pixels) -> list[Box]:
    """The finder's boxes, surest first. Each is the average of the cells that agree on it."""
    logits, distances = inference.run("finder.onnx", pixels, FINDER_SIDE)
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


def find_regions(pixels: Pixels) -> list[Box]:
    """The whole, what lies inside plain margins, and each picture that seems pasted in."""
    regions = [WHOLE]
    for window in [WHOLE, *_windows(pixels.shape[1], pixels.shape[0])]:
        thumbnail = resize(window.cut(pixels), FINDER_SIDE, FINDER_SIDE)
        inside = content_box(thumbnail)
        boxes = [inside, *pasted_pictures(thumbnail)]
        if inside.area < 0.25:
            boxes += map(inside.place, pasted_pictures(window.place(inside).cut(pixels)))
        for box in map(window.place, boxes):
            if box.area > 0 and all(box.overlap(known) < SAME_REGION for known in regions):
                regions.append(box)
    return regions
