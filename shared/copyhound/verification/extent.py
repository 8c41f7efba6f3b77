"""Settles how far a copy extends. The region that matched may cut it short, or take in its background."""

from dataclasses import replace

import numpy as np

from copyhound.arrays import Floats
from copyhound.geometry import Box, area_of, inverse, project, rasterise
from copyhound.verification.alignment import texture
from copyhound.verification.overlap import Overlap

SIDE = 128
LEAST_KEPT = 0.7
"""A region never shrinks further, or a shared mark could pass for a whole copy."""
LOYALTY = 0.03
"""Where the reference is plain the pixels say nothing, and the region's own edge stands."""


def _best_span(gains: Floats) -> slice:
    """The run with the largest sum."""
    totals = np.concatenate([[0], gains.cumsum()])
    end = int((totals - np.minimum.accumulate(totals)).argmax())
    return slice(int(totals[: end + 1].argmin()), end)


def settle_extent(overlap: Overlap) -> Overlap:
    """Swap the region for the rectangle of the reference whose pixels agree best, if that is better."""
    wide = replace(overlap, window=np.eye(3))
    if area_of(wide.outline) < 1.03 * area_of(overlap.outline):
        return wide or overlap
    visible = wide.mask(SIDE, SIDE)
    held, shown = (texture(grey, visible) for grey in wide.in_grey.cut(SIDE, SIDE))
    matched = rasterise(project(inverse(wide.box.matrix), overlap.outline), SIDE, SIDE) > 0
    strength = (held * shown)[matched].sum() / (np.square(held[matched]).sum() + 1)
    if abs(strength) < 0.1:
        return overlap
    # A pixel gains if it agrees at least half as well as the region does.
    gains = held * shown / strength - np.square(held) / 2 + np.where(matched, LOYALTY, -LOYALTY) * visible
    columns = _best_span(gains[matched.any(axis=1)].sum(axis=0))
    rows = _best_span(gains[:, columns].sum(axis=1))
    if gains[rows, columns].sum() <= gains[matched].sum():
        return overlap
    box = wide.box.place(Box(columns.start / SIDE, rows.start / SIDE, columns.stop / SIDE, rows.stop / SIDE))
    settled = replace(overlap, window=overlap.matrix @ box.matrix)
    if area_of(settled.outline) > 0.93 * area_of(wide.outline):
        return wide
    return (
        settled if settled and area_of(settled.outline) > LEAST_KEPT * area_of(overlap.outline) else overlap
    )
