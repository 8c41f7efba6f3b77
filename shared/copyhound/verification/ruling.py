"""A control for pages of text and other ruled pictures, whose lines agree whatever is written on them."""

import numpy as np

from copyhound.arrays import Floats, Pixels
from copyhound.verification.bands import SIDE, compare_bands
from copyhound.verification.overlap import Overlap

SLIDE = 12
RULED_ABOVE = 0.3
"""A pair is ruled if it still correlates this well once one cut has slid along its rows or columns."""
LEAST_GAIN = 0.5
"""In place, a copy makes up at least this share of what the slid cut lacks, in some octave."""


def agrees_only_in_its_lines(overlap: Overlap) -> bool:
    (held, shown), mask = overlap.in_grey.cut(SIDE, SIDE), overlap.mask(SIDE, SIDE)

    def agreement(cut: Pixels) -> Floats:
        # Sliding hardly changes the coarsest octave of any picture.
        return np.array([band.mean(band.correlation) for band in compare_bands((held, cut), mask)[:-1]])

    slid = max((agreement(np.roll(shown, SLIDE, axis)) for axis in (0, 1)), key=np.sum)
    return bool(slid.max() > RULED_ABOVE and ((agreement(shown) - slid) / (1 - slid)).max() < LEAST_GAIN)
