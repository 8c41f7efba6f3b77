"""The sizes that the networks were trained for."""

import numpy as np

from copyhound.arrays import Floats

STRIDE = 16
FINDER_SIDE = 224
FINGERPRINT_SIDE = 128
FINGERPRINT_LENGTH = 256
CELL_LENGTH = 32
GRID = FINGERPRINT_SIDE // STRIDE


def cell_centres(grid: int) -> Floats:
    """(grid * grid, 2): x and y of each cell in unit coordinates, row by row."""
    axis = (np.arange(grid, dtype=np.float32) + 0.5) / grid
    return np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
