"""Clues from bending the upload onto the reference, for a copy that was twisted, rippled or bulged.

Bending also hides a second photograph's parallax, but that bend is rough, and leaves more unexplained.
"""

import cv2
import numpy as np

from copyhound.arrays import Floats, Pixels
from copyhound.geometry import resize
from copyhound.verification.bands import BANDS, SIDE, Band, compare_bands

FLOW_SIDE = 128
SMOOTHING = 2.0
STEPS = np.dstack(np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2))


def _flow(cuts: tuple[Pixels, Pixels]) -> Floats:
    """How far each point of the first cut has moved in the second."""
    # Flow compares brightness, so both cuts get the same range of it, and the same sign.
    held, shown = (cv2.equalizeHist(resize(cut, FLOW_SIDE, FLOW_SIDE)) for cut in cuts)
    if np.cov(held.ravel(), shown.ravel())[0, 1] < 0:
        shown = 255 - shown
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(0)
    finder.setVariationalRefinementIterations(0)
    return cv2.medianBlur(finder.calc(held, shown, np.empty(0, np.float32)), 5)


def flow_clues(cuts: tuple[Pixels, Pixels], mask: Pixels, bands: list[Band], bend: bool) -> dict[str, float]:
    """Without `bend`, the clues are those of a flow that moves nothing."""
    length, reach, roughness = 0.0, 0.0, 0.0
    if bend:
        flow = _flow(cuts)
        smooth = cv2.GaussianBlur(flow, (0, 0), SMOOTHING)
        sources = STEPS + cv2.resize(smooth, (SIDE, SIDE)) * (SIDE / FLOW_SIDE)
        straightened = cv2.remap(cuts[1], sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        bands = compare_bands((cuts[0], straightened), mask)
        length, reach = np.quantile(np.linalg.norm(smooth[::4, ::4], axis=2), [0.5, 0.9]).tolist()
        roughness = float(np.quantile(np.linalg.norm((flow - smooth)[::4, ::4], axis=2), 0.75))
    clues = {"flow_length": length, "flow_reach": reach, "flow_unevenness": roughness / (reach + 1)}
    for name, band in zip(BANDS[:3], bands, strict=False):
        clues[f"bent_{name}_mean"] = band.mean(band.correlation)
        clues[f"bent_{name}_exact"] = band.mean(band.correlation > 0.9)
    return clues
