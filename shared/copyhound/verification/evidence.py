"""What a person is told about an aligned pair: where the copy lies, and how it was edited."""

from itertools import combinations

import numpy as np

from copyhound.arrays import Floats
from copyhound.findings import EditSeen, Region
from copyhound.geometry import area_of, clockwise, project
from copyhound.verification.inspection import Inspection
from copyhound.verification.surroundings import local_map, rotation_degrees


def _four_corners(outline: Floats) -> Floats:
    """The largest quadrilateral on an outline's vertices, clockwise from the top left."""
    points = clockwise(outline)
    if len(points) == 3:
        return np.vstack([points, (points[0] + points[2]) / 2])
    return max((np.array(corners) for corners in combinations(points, 4)), key=area_of)


def _region(corners: Floats, coverage: float, frame: int) -> Region:
    first, second, third, fourth = ((round(x, 4), round(y, 4)) for x, y in corners.clip(0, 1).tolist())
    return Region((first, second, third, fourth), round(coverage, 3), frame)


def regions(inspection: Inspection) -> tuple[Region, Region]:
    """In the upload, and in the reference."""
    overlap, clues = inspection.overlap, inspection.clues
    corners = _four_corners(overlap.outline)
    return (
        _region(project(overlap.matrix, corners), clues["upload_coverage"], inspection.frame),
        _region(corners, clues["reference_coverage"], 0),
    )


def edits_seen(inspection: Inspection) -> tuple[EditSeen, ...]:
    linear, clues = local_map(inspection.overlap), inspection.clues
    seen: dict[EditSeen, bool] = {
        "mirrored": bool(np.linalg.det(linear) < 0),
        "rotated": abs(rotation_degrees(linear)) > 0.75,
        "cropped": clues["reference_coverage"] < 0.95,
        "recoloured": clues["colour_change"] > 9,
        "inset": clues["upload_coverage"] < 0.7,
    }
    return tuple(edit for edit, present in seen.items() if present)
