"""The thresholds and the times that an operator may choose."""

from dataclasses import dataclass

from copyhound.errors import CopyhoundError
from copyhound.findings import REVIEW_SCORE, VIOLATION_SCORE
from copyhound.verdicts import Thresholds

MOST_DAYS = 36_500


@dataclass(frozen=True)
class Policy:
    review_score: float = REVIEW_SCORE
    violation_score: float = VIOLATION_SCORE
    trial: bool = False
    """Cap every automatic verdict at `review`."""
    past_days: float = 30
    """How long an upload's fingerprints are kept for references that come later. 0 keeps none."""
    evidence_days: float = 365
    duplicate_days: float = 7
    flood_matches: int = 500
    """More matches than this in an hour put a reference in doubt."""

    def __post_init__(self) -> None:
        Thresholds(self.review_score, self.violation_score)
        if not all(
            0 <= days <= MOST_DAYS for days in (self.past_days, self.evidence_days, self.duplicate_days)
        ):
            raise CopyhoundError(f"a time to keep records must be from 0 to {MOST_DAYS} days")
        if self.flood_matches < 1:
            raise CopyhoundError("the flood guard must allow at least one match an hour")

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.review_score, self.violation_score)


DEFAULT_POLICY = Policy()
