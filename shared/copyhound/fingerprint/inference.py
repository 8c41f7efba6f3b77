"""Runs the networks in ONNX Runtime, on one thread."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import onnxruntime

from copyhound import weights
from copyhound.arrays import Floats, Pixels
from copyhound.fingerprint.shapes import CELL_LENGTH, FINGERPRINT_LENGTH, FINGERPRINT_SIDE, GRID
from copyhound.geometry import resize
from copyhound.onnx_sessions import open_session

BATCH = 6
"""Enough to share the reading of the weights. A batch never mixes uploads, so none affects another."""


@cache
def _session(name: str) -> onnxruntime.InferenceSession:
    return open_session(weights.FOLDER / name)


def run(name: str, pictures: Sequence[Pixels], side: int) -> list[Floats]:
    squares = np.stack([resize(pixels, side, side) for pixels in pictures])
    outputs: list[Floats] = _session(name).run(None, {"pictures": squares})
    return outputs


def embed(pictures: Sequence[Pixels]) -> tuple[Floats, Floats]:
    """Unit fingerprints and unit cell descriptors."""
    fingerprints = np.empty((len(pictures), FINGERPRINT_LENGTH), np.float32)
    cells = np.empty((len(pictures), GRID * GRID, CELL_LENGTH), np.float32)
    for start in range(0, len(pictures), BATCH):
        rows = slice(start, start + BATCH)
        fingerprints[rows], cells[rows] = run("fingerprint.onnx", pictures[rows], FINGERPRINT_SIDE)
    return fingerprints, cells
