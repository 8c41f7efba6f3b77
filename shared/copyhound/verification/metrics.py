"""The published methods' distances for an aligned pair."""

import numpy as np

from copyhound.arrays import Pixels
from copyhound.geometry import UNIT_SQUARE, project
from copyhound.methods import Descriptors, compare_all, describe_all
from copyhound.verification.inspection import Inspection
from copyhound.verification.subjects import Subject

SAME_FRAMING = 0.02
LONGEST_SIDE = 384


def _is_whole(inspection: Inspection) -> bool:
    drift = np.abs(project(inspection.overlap.matrix, UNIT_SQUARE) - UNIT_SQUARE).max()
    return bool(drift < SAME_FRAMING)


def aligned_cuts(inspection: Inspection) -> tuple[Pixels, Pixels]:
    """The shared part of both pictures in the reference's frame, with all else grey in both."""
    overlap = inspection.overlap
    size = np.array(overlap.box.cut(overlap.reference).shape[1::-1])
    width, height = np.ceil(size * min(1, LONGEST_SIDE / size.max())).astype(int).tolist()
    held, shown = overlap.cut(width, height)
    outside = overlap.mask(width, height) == 0
    held[outside] = shown[outside] = 128
    return held, shown


class Metrics:
    """Measures one upload against references, describing each of its frames at most once."""

    def __init__(self, upload: Subject) -> None:
        self.upload = upload
        self._wholes: dict[int, Descriptors] = {}

    def _whole(self, frame: int) -> Descriptors:
        if frame not in self._wholes:
            stored = self.upload.descriptors() if frame == 0 else {}
            self._wholes[frame] = describe_all(self.upload.pixels(frame), "upload", stored)
        return self._wholes[frame]

    def of_wholes(self, reference: Subject, frame: int) -> dict[str, float | None]:
        described = describe_all(reference.pixels(0), "reference", reference.descriptors())
        return compare_all(described, self._whole(frame))

    def of_shared_part(self, reference: Subject, inspection: Inspection) -> dict[str, float | None]:
        if _is_whole(inspection):
            return self.of_wholes(reference, inspection.frame)
        held, shown = aligned_cuts(inspection)
        return compare_all(describe_all(held, "reference"), describe_all(shown, "upload"))
