"""Guesses where a reference lies in an upload, from an affine map between two grids of cells."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from copyhound.arrays import Floats, Integers, Matrix
from copyhound.fingerprint.features import Features, unpack_cells
from copyhound.fingerprint.shapes import GRID, cell_centres
from copyhound.geometry import inverse, onto, project
from copyhound.verification.gate import SURE_PRIOR, Screening

TEMPERATURE = 0.06
TOLERANCE = 0.55 / GRID
RIVAL_SUPPORT = 0.45
SURE_ODDS = 3
LEAST_SHARE = 0.05
"""A lead is followed if its odds are this share of the best one's."""
CENTRES = cell_centres(GRID)
NEIGHBOURS = (np.abs(CENTRES[:, None] - CENTRES).max(axis=2) < 1.5 / GRID).astype(np.float32)


@dataclass(frozen=True)
class Guess:
    """Roughly where a reference lies in an upload."""

    frame: int
    window: Matrix
    """The region of the upload that matched."""
    matrix: Matrix
    """From the reference to the upload."""
    clues: dict[str, float]


def _support_clues(cosines: Floats, agreeing: Integers) -> dict[str, float]:
    best, nearest = cosines[agreeing].max(axis=1), cosines[agreeing].argmax(axis=1)
    mutual = cosines.argmax(axis=0)[nearest] == agreeing
    return {
        "cell_support": float(np.maximum(best - 0.4, 0) @ (1 + mutual)),
        "cell_inliers": len(agreeing),
        "cell_cosine": float(best.sum()) / len(best),
        "cell_background": float(cosines.sum()) / cosines.size,
    }


def _mapped_clues(shown: Floats, held: Floats, affine: Floats) -> dict[str, float]:
    """How alike each cell is to what the map puts under it. Look-alikes fit a map, but loosely."""
    origins = (CENTRES @ affine[:, :2].T + affine[:, 2]).astype(np.float32)
    grid = origins.reshape(GRID, GRID, 2) * GRID - 0.5
    under = cv2.remap(held.reshape(GRID, GRID, -1), grid, None, cv2.INTER_LINEAR).reshape(shown.shape)
    inside = np.abs(origins - 0.5).max(axis=1) < 0.5
    cosines = np.sort(
        np.einsum("ij,ij->i", shown, under) / np.sqrt(np.einsum("ij,ij->i", under, under) + 1e-6) * inside
    )
    sizes = np.sort(np.abs(affine[:, :2]), axis=0)
    return {
        "mapped_mean": float(cosines.sum() / (inside.sum() + 1)),
        "mapped_high": float(cosines[-16:].sum()) / 16,
        "mapped_top_mean": float(cosines[-5:].sum()) / 5,
        "mapped_share": float(inside.sum()) / len(inside),
        "map_zoom": float(np.abs(sizes[1] - 1).sum()),
        "map_slant": float(sizes[0].sum()),
    }


def match_grids(
    shown: Floats, held: Floats, other_than: Matrix | None = None
) -> tuple[Matrix, dict[str, float]] | None:
    """The map from the second grid's square to the first's, if they suggest a plausible one."""
    cosines = shown @ held.T
    if other_than is not None:
        taken = project(inverse(other_than), CENTRES)
        cosines[np.abs(taken[:, None] - CENTRES).max(axis=2) < 1.3 / GRID] = 0
    nearest, best = cosines.argmax(axis=1), cosines.max(axis=1)
    weights = np.exp((cosines - best[:, None]) / TEMPERATURE) * NEIGHBOURS[nearest]
    origins = weights @ CENTRES / weights.sum(axis=1, keepdims=True)
    likeliest = np.argsort(-best, kind="stable")[: GRID * GRID * 3 // 4]
    affine, inliers = cv2.estimateAffine2D(
        CENTRES[likeliest], origins[likeliest], ransacReprojThreshold=TOLERANCE, maxIters=80, refineIters=1
    )
    if affine is None:
        return None
    area, stretch = abs(cv2.determinant(affine[:, :2])), np.square(affine[:, :2]).sum()
    if not 0.08 < area < 8 or stretch > 5 * area:
        return None
    clues = _support_clues(cosines, likeliest[inliers.ravel() > 0]) | _mapped_clues(shown, held, affine)
    return inverse(np.vstack([affine, [0, 0, 1]])), clues


def _rival_maps(shown: Floats, held: Floats) -> list[tuple[Matrix, dict[str, float]]]:
    """The best map, and a second that is nearly as good: cells cannot tell a symmetric thing's two sides."""
    if not (best := match_grids(shown, held)):
        return []
    rival = match_grids(shown, held, other_than=best[0])
    is_close = rival and rival[1]["cell_support"] > RIVAL_SUPPORT * best[1]["cell_support"]
    return [best, rival] if rival and is_close else [best]


def guess_placements(upload: Features, reference: Features, screening: Screening) -> Iterator[list[Guess]]:
    """The rival guesses from each promising lead, likeliest lead first."""
    leads, odds, prior = screening
    shared = {"cosine": float(leads.cosines[0]), "gate": float(np.log(odds.sum()))}
    # Of leads that are all sure, the closest comes first: its region fits the copy best.
    odds = np.minimum(odds, SURE_ODDS)
    promising = np.argsort(-odds, kind="stable")[: np.count_nonzero(odds >= LEAST_SHARE * odds.max())]
    for lead in promising:
        region, view = leads.regions[lead], leads.views[lead]
        grids = unpack_cells(upload.cells[region]), unpack_cells(reference.cells[view])
        window, frame = onto(upload.corners[region]), int(upload.frames[region])
        with_rival = lead == promising[0] and prior >= SURE_PRIOR
        maps = _rival_maps(*grids) if with_rival else filter(None, [match_grids(*grids)])
        from_reference = inverse(onto(reference.corners[view]))
        yield [
            Guess(frame, window, window @ between @ from_reference, clues | shared) for between, clues in maps
        ]
