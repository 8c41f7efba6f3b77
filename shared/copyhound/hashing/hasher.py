"""A linear hash."""

from dataclasses import dataclass

import numpy as np

from copyhound.arrays import Codes, Floats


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
        return np.asarray(fingerprints @ self.weights + self.bias)

    def encode(self, fingerprints: Floats) -> Codes:
        return np.packbits(self.project(fingerprints) > 0, axis=1)
