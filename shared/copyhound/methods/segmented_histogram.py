"""`segmented-histogram`: how far each segment's colours are from the whole picture's."""

import numpy as np

from copyhound.methods.histogram import Divergence, count_colours, kl_divergence, overlap_distance, shares
from copyhound.methods.method import Descriptor, Method, Role
from copyhound.methods.specimen import Specimen, segments


def _measure(reference: Descriptor, upload: Descriptor) -> float:
    return float(np.linalg.norm(reference["departures"] - upload["departures"]))


def segmented_histogram(
    name: str,
    grid: tuple[int, int],
    divergence: Divergence = overlap_distance,
    paper_threshold: float | None = None,
) -> Method:
    """The method for a grid of (columns, rows)."""
    boxes = segments(*grid)

    def extract(specimen: Specimen, role: Role) -> Descriptor:
        counts = [count_colours(box.cut(specimen.pixels)) for box in boxes]
        whole = shares(np.sum(counts, axis=0))
        departures = np.array([divergence(whole, shares(part)) for part in counts], np.float32)
        return {"departures": departures.reshape(grid[::-1])}

    kind = divergence.__name__.replace("_", " ").replace("kl", "KL")
    summary = f"the {kind} of {len(boxes)} segments from the whole"
    return Method(name, summary, extract, _measure, paper_threshold)


SEGMENTED_HISTOGRAM = segmented_histogram("segmented-histogram", (3, 2), paper_threshold=0.2)
SEGMENTED_HISTOGRAM_KL = segmented_histogram("segmented-histogram-kl", (3, 2), kl_divergence, 0.058)
SEGMENTED_HISTOGRAM_4 = segmented_histogram("segmented-histogram-4", (2, 2))
SEGMENTED_HISTOGRAM_12 = segmented_histogram("segmented-histogram-12", (4, 3))
SEGMENTED_HISTOGRAM_24 = segmented_histogram("segmented-histogram-24", (6, 4))
