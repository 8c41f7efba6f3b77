"""Turns a rough guess into a map that is right to a fraction of a pixel, by matching blocks.

Blocks need no keypoints, so blurred, pixelated and plain pictures align too, and so do negatives.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from copyhound.arrays import Floats, Matrix, Pixels
from copyhound.fingerprint.inference import embed
from copyhound.fingerprint.shapes import FINGERPRINT_SIDE
from copyhound.geometry import project
from copyhound.verification.cells import match_grids
from copyhound.verification.overlap import Overlap

BLOCKS = 8
LEAST_CORRELATION = 0.35
LEAST_INLIERS = 6
PROMISING_INLIERS = 9
SURE_INLIERS = 24


@dataclass(frozen=True)
class Shifts:
    """Where blocks of the reference's cut were found in the upload's, in unit coordinates."""

    centres: Floats
    found: Floats
    correlations: Floats
    searched: int


def texture(grey: Pixels, mask: Pixels) -> Floats:
    """Band-passed, with strong edges tamed so that a caption does not outweigh what lies under it."""
    values = grey.astype(np.float32)
    band = cv2.GaussianBlur(values, (5, 5), 0.9) - cv2.blur(values, (7, 7))
    return np.asarray(band / (cv2.blur(np.abs(band), (7, 7)) + 1.5) * mask)


def _peak_offset(before: Floats, peak: Floats, after: Floats) -> Floats:
    offset: Floats = ((after - before) / (2 * (2 * peak - before - after) + 1e-6)).clip(-0.5, 0.5)
    return offset


def find_shifts(overlap: Overlap, side: int, block: int, reach: int) -> Shifts:
    """Look for each block of a grid within `reach` pixels, by the size of its correlation."""
    mask = overlap.mask(side, side)
    held, shown = (texture(grey, mask) for grey in overlap.cut(side, side))
    shown = np.pad(shown, reach)
    starts = np.linspace(0, side - block, BLOCKS).round().astype(int)
    tops, lefts = np.repeat(starts, BLOCKS), np.tile(starts, BLOCKS)
    templates = sliding_window_view(held, (block, block))[tops, lefts]
    energies = np.square(templates).sum(axis=(1, 2))
    usable = energies > 0.02 * block**2
    tops, lefts, templates, energies = tops[usable], lefts[usable], templates[usable], energies[usable]
    size, span = (block + 2 * reach,) * 2, 2 * reach + 1
    fft = scipy.fft  # Twice as fast as NumPy's, and loaded only by the first alignment.
    spectra = fft.rfft2(sliding_window_view(shown, size)[tops, lefts]) * fft.rfft2(templates, size).conj()
    products = fft.irfft2(spectra, size)[:, :span, :span]
    power = cv2.sqrBoxFilter(shown, -1, (block, block), anchor=(0, 0), normalize=False)
    powers = sliding_window_view(power, (span, span))[tops, lefts] + 0.01 * block**2
    surface = np.abs(products) / np.sqrt(energies[:, None, None] * powers)
    rows = np.arange(len(surface))
    down, across = np.divmod(surface.reshape(-1, span * span).argmax(axis=1), span)
    peaks = surface[rows, down, across]
    kept = (
        (peaks > LEAST_CORRELATION) & (np.minimum(down, across) > 0) & (np.maximum(down, across) < span - 1)
    )
    rows, down, across, peaks = rows[kept], down[kept], across[kept], peaks[kept]
    moves = np.column_stack(
        [
            across + _peak_offset(surface[rows, down, across - 1], peaks, surface[rows, down, across + 1]),
            down + _peak_offset(surface[rows, down - 1, across], peaks, surface[rows, down + 1, across]),
        ]
    )
    centres = np.column_stack([lefts[kept], tops[kept]]) + block / 2
    return Shifts(centres / side, (centres + moves - reach) / side, peaks, len(surface))


def _fit(shifts: Shifts, tolerance: float) -> tuple[Matrix, int]:
    """An affine map, or a homography where that fits clearly better; and its number of inliers."""
    if len(shifts.centres) < LEAST_INLIERS:
        return np.eye(3), 0
    affine, _ = cv2.estimateAffine2D(
        shifts.centres, shifts.found, ransacReprojThreshold=tolerance, maxIters=300
    )
    if affine is None or not 0.5 < np.linalg.det(affine[:, :2]) < 2:
        return np.eye(3), 0

    def closeness(matrix: Matrix) -> Floats:
        errors = np.linalg.norm(project(matrix, shifts.centres) - shifts.found, axis=1)
        return np.asarray((1 - (errors / tolerance) ** 2).clip(0))

    best = np.vstack([affine, [0, 0, 1]])
    if np.count_nonzero(closeness(best)) >= 10:
        homography, _ = cv2.findHomography(shifts.centres, shifts.found, cv2.RANSAC, tolerance, maxIters=120)
        if homography is not None and closeness(homography).sum() > closeness(best).sum() * 1.02 + 0.7:
            best = homography
    inliers = int(np.count_nonzero(closeness(best)))
    return (best, inliers) if inliers >= LEAST_INLIERS else (np.eye(3), 0)


def _refine(overlap: Overlap, side: int, block: int, reach: int, tolerance: float) -> tuple[Overlap, int]:
    correction, inliers = _fit(find_shifts(overlap, side, block, reach), tolerance / side)
    corrected = overlap.corrected(correction)
    return (corrected, inliers) if corrected else (overlap, 0)


def _rematch_cells(overlap: Overlap) -> Overlap:
    """Cells match far better once the upload has been straightened by the first guess."""
    _, (held, shown) = embed(overlap.cut(FINGERPRINT_SIDE, FINGERPRINT_SIDE))
    matched = match_grids(shown, held)
    if not matched or matched[1]["cell_inliers"] < 12:
        return overlap
    return overlap.corrected(matched[0]) or overlap


def align(rough: Overlap, persist: bool) -> tuple[Overlap, int]:
    """The refined overlap, and the number of blocks, of 64, that agree with it at a coarse scale."""
    grey = rough.in_grey
    best, inliers = _refine(grey, 96, 18, 7, 1.3)
    if inliers < SURE_INLIERS and persist:
        second = _refine(replace(grey, matrix=_rematch_cells(rough).matrix), 96, 20, 10, 1.3)
        if second[1] > inliers:
            best, inliers = second
    if inliers >= (LEAST_INLIERS if persist else PROMISING_INLIERS):
        best, inliers = _refine(best, 112, 22, 5, 1.0)
    return replace(rough, matrix=best.matrix), inliers


def polish(aligned: Overlap, inliers: int) -> Overlap:
    """The costliest step, at the pictures' own resolution. Only the alignment that is kept needs it."""
    if inliers < PROMISING_INLIERS:
        return aligned
    finer, fine_inliers = _refine(aligned.in_grey, int(np.clip(aligned.resolution, 128, 224)), 32, 4, 1.0)
    return replace(aligned, matrix=finer.matrix) if fine_inliers >= inliers / 2 else aligned
