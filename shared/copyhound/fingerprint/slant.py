"""Finds a picture that was rotated, sheared or skewed on a plain ground, so that it can be straightened."""

import cv2
import numpy as np

from copyhound.arrays import Floats, Pixels
from copyhound.geometry import UNIT_SQUARE, Box, area_of, clockwise

SIDE = 64
GROUND_TOLERANCE = 10
LEAST_SLANT = 0.09
"""How far, as a share of the side, a corner must be from upright for straightening to pay."""


def _figure(square: Pixels) -> Pixels | None:
    """A mask of what differs from the ground, if opposite corners show one plain colour."""
    corners = square[[1, 1, -2, -2], [1, -2, -2, 1]].astype(int)
    for first in (0, 1):
        if np.abs(corners[first] - corners[first + 2]).max() <= GROUND_TOLERANCE / 2:
            ground = cv2.inRange(square, corners[first] - GROUND_TOLERANCE, corners[first] + GROUND_TOLERANCE)
            if cv2.countNonZero(ground) > 0.04 * ground.size:
                mask = cv2.resize(
                    cv2.bitwise_not(ground), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT
                )
                return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return None


def _turned_box(hull: Floats, aspect: float) -> Floats | None:
    """For a picture whose corners were cut off: the rectangle along its longest free edge."""
    ends = np.roll(hull, 1, axis=0)
    on_border = (np.abs((hull + ends) / 2 - 0.5).max(axis=1) > 0.47)[:, None]
    edges = (hull - ends) * ~on_border
    longest = edges[np.square(edges).sum(axis=1).argmax()]
    if np.hypot(*longest) < 0.3:
        return None
    along = longest * (aspect, 1) / np.hypot(*longest * (aspect, 1))
    axes = np.array([along, [-along[1], along[0]]])
    turned = hull * (aspect, 1) @ axes.T
    return np.asarray((turned.min(axis=0) + UNIT_SQUARE * np.ptp(turned, axis=0)) @ axes / (aspect, 1))


def slanted_outline(square: Pixels, aspect: float) -> Floats | None:
    """Four corners, clockwise, given a picture squeezed into a square and its width over its height."""
    figure = _figure(square)
    if figure is None or (filled := cv2.countNonZero(figure) / SIDE**2) < 0.2:
        return None
    outer = cv2.convexHull(cv2.findNonZero(figure))
    hull = (cv2.approxPolyDP(outer, 1, True).reshape(-1, 2).astype(np.float32) + 0.5) / SIDE
    if len(hull) < 4 or filled < 0.75 * area_of(hull):
        return None
    corners: Floats | None = cv2.approxPolyN(hull * SIDE, 4).reshape(-1, 2) / SIDE
    if corners is None or area_of(hull) < 0.95 * area_of(corners):
        corners = _turned_box(hull, aspect)
    if corners is None:
        return None
    corners = clockwise(corners)
    return corners if np.abs(corners - Box.around(corners).corners).max() > LEAST_SLANT else None
