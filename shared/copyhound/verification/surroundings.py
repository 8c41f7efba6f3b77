"""Clues from how the reference lies in the upload, and from what the upload shows beyond its edges."""

import math

import numpy as np

from copyhound.arrays import Floats
from copyhound.geometry import QUARTER_TURN, UNIT_SQUARE, Box, area_of, project, rectify
from copyhound.verification.overlap import Overlap

SAMPLES = 128
STRIP = Box(0, -0.032, 1, 0.032)
"""Eight rows across the reference's top edge: four outside it, then four inside."""


def local_map(overlap: Overlap) -> Floats:
    """The 2x2 map from the reference's pixels to the upload's, at the middle of the shared part."""
    middle = overlap.outline.mean(axis=0).astype(np.float64)
    steps = np.array([[0, 0], [1 / overlap.reference.shape[1], 0], [0, 1 / overlap.reference.shape[0]]])
    moved = project(overlap.matrix, middle + steps) * overlap.upload.shape[1::-1]
    return np.asarray((moved[1:] - moved[0]).T)


def rotation_degrees(linear: Floats) -> float:
    """The turn that is left once a mirroring from left to right is undone."""
    upright = linear * (-1, 1) if np.linalg.det(linear) < 0 else linear
    return math.degrees(math.atan2(upright[1, 0] - upright[0, 1], upright[0, 0] + upright[1, 1]))


def _continuation(overlap: Overlap, edge: int) -> tuple[float, float, float]:
    """For one edge: the share of it that the upload reaches past, the likeness across it, and the step."""
    matrix = overlap.matrix @ np.linalg.matrix_power(QUARTER_TURN, edge) @ STRIP.matrix
    outermost = project(
        matrix, np.column_stack([(np.arange(SAMPLES) + 0.5) / SAMPLES, np.full(SAMPLES, 0.1)])
    )
    visible = ((outermost > 0) & (outermost < 1)).all(axis=1)
    if visible.sum() < SAMPLES / 6:
        return 0.0, 0.0, 10.0
    rows = rectify(overlap.upload, matrix, SAMPLES, 8).astype(np.float32)[:, visible]
    outside, inside = rows[2, 3:] - rows[2, :-3], rows[5, 3:] - rows[5, :-3]
    likeness = (outside * inside).mean() / np.sqrt(
        (np.square(outside).mean() + 4) * (np.square(inside).mean() + 4)
    )
    beside = np.abs(rows[0] - rows[2]).mean() + np.abs(rows[5] - rows[7]).mean()
    return (
        float(visible.mean()),
        float(likeness),
        float((np.abs(rows[2] - rows[5]).mean() + 1) / (beside / 2 + 1)),
    )


def surroundings_clues(overlap: Overlap) -> dict[str, float]:
    """A copy ends where its reference ends. In a second photograph the scene carries on."""
    reach, likeness, step = np.array([_continuation(overlap, edge) for edge in range(4)]).T
    linear = local_map(overlap)
    longer, shorter = np.linalg.svd(linear, compute_uv=False)
    depth = UNIT_SQUARE @ overlap.matrix[2, :2] + overlap.matrix[2, 2]
    return {
        "edges_passed": float(reach.sum()),
        "edge_likeness": float(likeness.max()),
        "edges_continued": float(reach @ (likeness.clip(0) * (step < 2))),
        "edge_step": float(step.min()),
        "reference_coverage": area_of(overlap.outline),
        "upload_coverage": area_of(project(overlap.matrix, overlap.outline)),
        "resolution": min(overlap.resolution, 200),
        "stretch": float(np.log(longer / shorter)),
        "tilt": abs((rotation_degrees(linear) + 45) % 90 - 45),
        "perspective": float(np.ptp(depth) / abs(depth.mean())),
    }
