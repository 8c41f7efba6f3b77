"""The close look at a candidate: align it, settle how far the copy extends, and gather every clue."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from copyhound.arrays import Pixels
from copyhound.geometry import area_of
from copyhound.verification.agreement import agreement_clues
from copyhound.verification.alignment import SURE_INLIERS, align, polish
from copyhound.verification.cells import Guess
from copyhound.verification.extent import settle_extent
from copyhound.verification.gate import SURE_PRIOR
from copyhound.verification.overlap import Overlap
from copyhound.verification.surroundings import surroundings_clues

PERSIST_ABOVE = 0.03
EVERY_LEAD_ABOVE = 0.3
LEAST_INLIERS = 13
REALIGN_ABOVE = 1.25


@dataclass(frozen=True)
class Inspection:
    frame: int
    overlap: Overlap
    clues: dict[str, float]


def inspect(
    reference: Pixels, upload: Callable[[int], Pixels], guesses: Iterable[list[Guess]], prior: float
) -> Inspection | None:
    """Follow the guess that aligns best, trying harder for a likelier pair. None if none aligns.

    A pair that the gate is sure of may be warped, so its clues are gathered even if few blocks align.
    """
    aligned, persist = [], prior >= PERSIST_ABOVE
    for rivals in guesses if prior >= EVERY_LEAD_ABOVE else islice(guesses, 1):
        for guess in rivals:
            if rough := Overlap(reference, upload(guess.frame), guess.matrix, guess.window):
                overlap, inliers = align(rough, persist)
                aligned.append((inliers, guess, overlap))
        if any(inliers >= SURE_INLIERS for inliers, _, _ in aligned):
            break
    if not aligned:
        return None
    inliers, guess, overlap = max(aligned, key=lambda attempt: attempt[0])
    if inliers < LEAST_INLIERS and prior < SURE_PRIOR:
        return None
    region = polish(overlap, inliers)
    overlap = settle_extent(region)
    if area_of(overlap.outline) > REALIGN_ABOVE * area_of(region.outline):
        overlap = polish(*align(overlap, persist=False))
    clues = (
        guess.clues
        | {"inliers": inliers}
        | agreement_clues(overlap, prior >= SURE_PRIOR)
        | surroundings_clues(overlap)
    )
    return Inspection(guess.frame, overlap, clues)
