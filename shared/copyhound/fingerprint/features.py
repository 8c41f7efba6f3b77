"""The fingerprints of one picture's parts, and their stored form."""

import struct
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from copyhound.arrays import Codes, Floats, Integers
from copyhound.errors import CopyhoundError
from copyhound.fingerprint.shapes import CELL_LENGTH, FINGERPRINT_LENGTH, GRID

FORMAT = 2
FINGERPRINT_SCALE = 400
"""A unit fingerprint times this is its int8 form, so a cosine is a dot product over its square."""
_CELL_STEP = 0.059
"""The gap between sixteen levels that loses least of a unit descriptor of 32 numbers."""
_LEVELS = (np.arange(16, dtype=np.float32) - 7.5) * np.float32(_CELL_STEP)
_LEVELS_OF_BYTE = np.column_stack([np.repeat(_LEVELS, 16), np.tile(_LEVELS, 16)])
_HEADER = struct.Struct("<HH16s")


def pack_cells(cells: Floats) -> Codes:
    """Four bits a number."""
    levels = (cells / _CELL_STEP + 8).clip(0, 15).astype(np.uint8)
    return levels[..., ::2] << 4 | levels[..., 1::2]


def unpack_cells(packed: Codes) -> Floats:
    return _LEVELS_OF_BYTE.take(packed, axis=0).reshape(*packed.shape[:-1], CELL_LENGTH)


@cache
def _layout(version: int, code_bytes: int) -> np.dtype[np.void]:
    cell = ("i1", CELL_LENGTH) if version == 1 else ("u1", CELL_LENGTH // 2)
    return np.dtype(
        [
            ("frame", "<u4"),
            ("corners", "<f4", (4, 2)),
            ("fingerprint", "i1", FINGERPRINT_LENGTH),
            ("code", "u1", code_bytes),
            ("cells", cell, GRID * GRID),
        ]
    )


@dataclass(frozen=True)
class Features:
    """One row for each part of a picture: an upload's regions, or a reference's views.

    A featureless upload has no rows.
    """

    model: str
    """The version of the networks and the hash. Features of two versions are never compared."""
    frames: Integers
    corners: Floats
    """(count, 4, 2): where the corners of the square that the network saw lie in the picture."""
    fingerprints: Integers
    """int8 (count, FINGERPRINT_LENGTH)."""
    codes: Codes
    cells: Codes
    """(count, GRID * GRID, CELL_LENGTH / 2), as `pack_cells` gives them."""

    @classmethod
    def for_search(cls, model: str, fingerprints: Integers, codes: Codes) -> "Features":
        """Enough for an index, and not for verification."""
        count = len(codes)
        return cls(
            model,
            np.zeros(count, np.uint32),
            np.empty((count, 0, 2)),
            fingerprints,
            codes,
            np.empty(0, np.uint8),
        )

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def unit_fingerprints(self) -> Floats:
        return self.fingerprints.astype(np.float32) / FINGERPRINT_SCALE

    def to_bytes(self) -> bytes:
        layout = _layout(FORMAT, self.codes.shape[1])
        rows = np.empty(len(self), layout)
        columns = (self.frames, self.corners, self.fingerprints, self.codes, self.cells)
        for name, column in zip(layout.names or (), columns, strict=True):
            rows[name] = column
        return _HEADER.pack(FORMAT, self.codes.shape[1], self.model.encode()) + rows.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Features":
        version, code_bytes, model = _HEADER.unpack_from(data)
        if version > FORMAT:
            raise CopyhoundError(f"these features have format {version}, which needs a newer copyhound")
        layout = _layout(version, code_bytes)
        rows = np.frombuffer(data, layout, offset=_HEADER.size)
        features = cls(model.rstrip(b"\0").decode(), *(rows[name] for name in layout.names or ()))
        # Format 1 held a cell's numbers as int8.
        return replace(features, cells=pack_cells(features.cells / 127)) if version == 1 else features


def quantise(unit_vectors: Floats, scale: int) -> Integers:
    return np.asarray(np.rint(unit_vectors * scale).clip(-127, 127), np.int8)
