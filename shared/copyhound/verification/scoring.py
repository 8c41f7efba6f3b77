"""The fitted models that turn clues into the chance that a pair is a copy."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from copyhound import weights
from copyhound.arrays import Floats, Integers
from copyhound.errors import CopyhoundError
from copyhound.verification.forest import Forest

FILE_NAME = "score.npz"
FORMAT = 1


def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def label_discount(clues: Mapping[str, float]) -> float:
    """What a score keeps if the match may be only a label or chrome that both pictures carry.

    A label is small in both, lies near an edge, and has few colours. It matches perfectly, and so few
    are shortlisted that the trees cannot learn it. Chrome may be larger, and is mostly flat colour.
    """
    if clues["reference_coverage"] > 0.3 or clues["upload_coverage"] > 0.5:
        return 0.9 if clues["reference_coverage"] < 0.5 < clues["commonest_colours"] else 1.0
    signs = (clues["off_centre"] > 0.25) + (clues["commonest_colours"] > 0.4)
    return (1.0, 0.9, 0.4)[signs]


@dataclass(frozen=True)
class Fusion:
    """A logistic model over the pixels' log odds and the published metrics."""

    names: Integers
    lows: Floats
    highs: Floats
    """With `lows`, the range that each metric had in fitting. Nothing is extrapolated beyond it."""
    weights: Floats
    """For the pixels' log odds, and then for each metric."""
    baseline: Floats

    def inputs(self, pixel_log_odds: float, metrics: Mapping[str, float | None]) -> Floats:
        values = np.array([metrics.get(name) for name in self.names.tolist()], float)
        scaled = (2 * (values - self.lows) / (self.highs - self.lows) - 1).clip(-1, 1)
        return np.append(pixel_log_odds, np.nan_to_num(scaled))

    def log_odds(self, pixel_log_odds: float, metrics: Mapping[str, float | None]) -> float:
        return float(self.baseline + self.weights @ self.inputs(pixel_log_odds, metrics))


@dataclass(frozen=True)
class Scorer:
    pixels: Forest
    fusion: Fusion

    def save(self, path: Path) -> None:
        arrays = {
            f"{part}.{name}": array
            for part, model in vars(self).items()
            for name, array in vars(model).items()
        }
        np.savez_compressed(path, format=FORMAT, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Scorer":
        with np.load(path) as arrays:
            if arrays.get("format", 1) > FORMAT:
                raise CopyhoundError(f"{path} needs a newer copyhound")

            def part(name: str, model: type[Forest | Fusion]) -> list[Floats]:
                return [arrays[f"{name}.{field.name}"] for field in fields(model)]

            return cls(Forest(*part("pixels", Forest)), Fusion(*part("fusion", Fusion)))


@cache
def shipped_scorer() -> Scorer:
    return Scorer.load(weights.FOLDER / FILE_NAME)
