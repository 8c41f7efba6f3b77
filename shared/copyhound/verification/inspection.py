"""The close look at a candidate: align it, settle how far the copy extends, and gather every clue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from copyhound.arrays import Pixels
from copyhound.geometry import area_of
from copyhound.verification.agreement import agreement_clues
from copyhound.verification.alignment import SURE_INLIERS, align
from copyhound.verification.cells import Guess
from copyhound.verification.extent import settle_extent
from copyhound.verification.overlap import Overlap
from copyhound.verification.surroundings import surroundings_clues

PERSIST_ABOVE = 0.2
LEAST_INLIERS = 13
REALIGN_ABOVE = 1.25


@dataclass(frozen=True)
class Inspection:
    frame: int
    overlap: Overlap
    clues: dict[str, float]


def inspect(
    reference: Pixels, upload: Callable[[int], Pixels], guesses: Sequence[Guess], prior: float
) -> Inspection | None:
    """Follow the guess that aligns best, trying harder for a likelier pair. None if none aligns."""
    aligned, persist = [], prior >= PERSIST_ABOVE
    for guess in guesses if persist else guesses[:1]:
        if guess.support < 0.6 * guesses[0].support:
            break
        if rough := Overlap(reference, upload(guess.frame), guess.matrix, guess.window):
            overlap, inliers = align(rough, persist)
            aligned.append((inliers, guess, overlap))
            if inliers >= SURE_INLIERS:
                break
    if not aligned:
        return None
    inliers, guess, overlap = max(aligned, key=lambda attempt: attempt[0])
    if inliers < LEAST_INLIERS:
        return None
    region = overlap
    overlap = settle_extent(region)
    if area_of(overlap.outline) > REALIGN_ABOVE * area_of(region.outline):
        overlap = align(overlap, persist=False)[0]
    clues = guess.clues | {"inliers": inliers} | agreement_clues(overlap) | surroundings_clues(overlap)
    return Inspection(guess.frame, overlap, clues)
