"""A linear hash and its stored form."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from copyhound.arrays import Codes, Floats
from copyhound.errors import CopyhoundError

FORMAT = 1


@dataclass(frozen=True)
class Hasher:
    """Hashes x to sign(xW + b)."""

    weights: Floats
    """(fingerprint length, bits)."""
    bias: Floats

    @property
    def bits(self) -> int:
        return len(self.bias)

    def project(self, fingerprints: Floats) -> Floats:
        return fingerprints @ self.weights + self.bias

    def encode(self, fingerprints: Floats) -> Codes:
        return np.packbits(self.project(fingerprints) > 0, axis=1)

    @classmethod
    def load(cls, path: Path) -> "Hasher":
        with np.load(path) as stored:
            if stored["format"] != FORMAT:
                raise CopyhoundError(f"{path} has format {stored['format']}, which needs a newer copyhound")
            # In single precision, the rounding of a sum depends on the batch often enough to flip a bit.
            return cls(stored["weights"].astype(np.float64), stored["bias"].astype(np.float64))
