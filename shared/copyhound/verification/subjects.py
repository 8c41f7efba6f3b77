"""The two sides of a comparison. Their costly parts are loaded only for a candidate that earns it."""

from collections.abc import Callable
from dataclasses import dataclass

from copyhound.arrays import Pixels
from copyhound.fingerprint.features import Features
from copyhound.methods import Descriptors


@dataclass(frozen=True)
class Subject:
    features: Features
    pixels: Callable[[int], Pixels]
    """Gives a frame by its number. A reference has frame 0 only: its preview, decoded."""
    descriptors: Callable[[], Descriptors] = dict
    """Gives what is stored for frame 0. Whatever it lacks is computed, with the same result."""
