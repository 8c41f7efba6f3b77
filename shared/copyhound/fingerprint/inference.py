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


@cache
def _session(name: str) -> onnxruntime.InferenceSession:
    return open_session(weights.FOLDER / name)


def run(name: str, pixels: Pixels, side: int) -> list[Floats]:
    """One picture at a time, so that a result never depends on what else is in a batch."""
    outputs = _session(name).run(None, {"pictures": resize(pixels, side, side)[None]})
    return [output[0] for output in outputs]


def embed(pictures: Sequence[Pixels]) -> tuple[Floats, Floats]:
    """Unit fingerprints and unit cell descriptors."""
    fingerprints = np.empty((len(pictures), FINGERPRINT_LENGTH), np.float32)
    cells = np.empty((len(pictures), GRID * GRID, CELL_LENGTH), np.float32)
    for row, pixels in enumerate(pictures):
        fingerprints[row], cells[row] = run("fingerprint.onnx", pixels, FINGERPRINT_SIDE)
    return fingerprints, cells
