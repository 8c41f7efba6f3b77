"""The first check of a candidate: do the two grids of cells agree on one affine map?

It reads no pixels and takes a fifth of a millisecond, so it can run on every upload.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from copyhound.arrays import Floats, Matrix
from copyhound.fingerprint.features import CELL_SCALE, FINGERPRINT_SCALE, Features
from copyhound.fingerprint.shapes import GRID, cell_centres
from copyhound.geometry import Box, inverse

TEMPERATURE = 0.06
TOLERANCE = 0.55 / GRID
MOST_GUESSES = 3
COSINE_SLACK = 0.08
CENTRES = cell_centres(GRID)
NEIGHBOURS = (np.abs(CENTRES[:, None] - CENTRES).max(axis=2) < 1.5 / GRID).astype(np.float32)


@dataclass(frozen=True)
class Guess:
    """Roughly where a reference lies in an upload."""

    frame: int
    window: Box
    """The region of the upload that matched."""
    matrix: Matrix
    """From the reference to the upload."""
    clues: dict[str, float]

    @property
    def support(self) -> float:
        return self.clues["cell_support"]


def match_grids(shown: Floats, held: Floats) -> tuple[Matrix | None, dict[str, float]]:
    """The map from the second grid's square to the first's, if they suggest a plausible one."""
    cosines = shown @ held.T
    nearest, best = cosines.argmax(axis=1), cosines.max(axis=1)
    weights = np.exp((cosines - best[:, None]) / TEMPERATURE) * NEIGHBOURS[nearest]
    origins = weights @ CENTRES / weights.sum(axis=1, keepdims=True)
    likeliest = np.argsort(-best, kind="stable")[: GRID * GRID * 3 // 4]
    affine, inliers = cv2.estimateAffine2D(
        CENTRES[likeliest], origins[likeliest], ransacReprojThreshold=TOLERANCE, maxIters=80, refineIters=1
    )
    clues = {"cell_support": 0.0, "cell_inliers": 0.0, "cell_cosine": 0.0, "cell_mean": float(best.mean())}
    if affine is None:
        return None, clues
    area, stretch = abs(np.linalg.det(affine[:, :2])), np.square(affine[:, :2]).sum()
    if not 0.08 < area < 8 or stretch > 5 * area:
        return None, clues
    agreeing = likeliest[inliers.ravel() > 0]
    mutual = cosines.argmax(axis=0)[nearest[agreeing]] == agreeing
    clues["cell_support"] = float(((best[agreeing] - 0.4).clip(0) * (1 + mutual)).sum())
    clues["cell_inliers"] = float(len(agreeing))
    clues["cell_cosine"] = float(best[agreeing].mean())
    return inverse(np.vstack([affine, [0, 0, 1]])), clues


def guess_placements(upload: Features, reference: Features) -> list[Guess]:
    """Guesses from the closest pairs of a region and a view, best supported first."""
    cosines = upload.fingerprints.astype(np.float32) @ reference.fingerprints.T.astype(np.float32)
    cosines /= FINGERPRINT_SCALE**2
    guesses, top = [], float(cosines.max(initial=0))
    for pair in np.argsort(-cosines, axis=None, kind="stable")[:MOST_GUESSES].tolist():
        region, view = divmod(pair, len(reference))
        if cosines[region, view] < top - COSINE_SLACK - max(top - 0.5, 0):
            break
        shown, held = upload.cells[region], reference.cells[view]
        between, clues = match_grids(shown / np.float32(CELL_SCALE), held / np.float32(CELL_SCALE))
        if between is not None:
            matrix = upload.matrix(region) @ between @ inverse(reference.matrix(view))
            window = Box(*upload.boxes[region].tolist())
            guesses.append(Guess(int(upload.frames[region]), window, matrix, clues | {"cosine": top}))
    return sorted(guesses, key=lambda guess: -guess.support)
