"""What the shortlist and verification say about one upload and one reference."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Point: TypeAlias = tuple[float, float]
EditSeen = Literal["mirrored", "rotated", "cropped", "recoloured", "inset"]


class Candidate(NamedTuple):
    """A reference on the shortlist, with the best cosine between its views and the upload's regions."""

    reference_id: str
    cosine: float


@dataclass(frozen=True)
class Region:
    """The copied part of one picture."""

    corners: tuple[Point, Point, Point, Point]
    """From 0 to 1, as displayed. Corner n of the upload's region shows corner n of the reference's."""
    coverage: float
    """The share of this picture's area."""
    frame: int = 0


@dataclass(frozen=True)
class Finding:
    """How like a copy an upload is, before any rights are considered."""

    reference_id: str
    score: float
    upload_region: Region | None = None
    """None, like the other region, for a weak candidate that did not align."""
    reference_region: Region | None = None
    edits: tuple[EditSeen, ...] = ()
    metrics: dict[str, float | None] | None = None
    """Each published method's value, or None where it does not apply."""


REVIEW_SCORE = 0.5
VIOLATION_SCORE = 0.95
