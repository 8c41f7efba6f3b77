"""What happens to a verdict after matching: revisions, cases, decisions and past uploads."""

from copyhound.moderation.errors import OutdatedError, StaleError, UnknownError
from copyhound.moderation.ledger import Ledger
from copyhound.moderation.policy import Policy
from copyhound.moderation.records import Checked, Issued, Unreadable, Upload
from copyhound.moderation.reviser import Reviser
from copyhound.moderation.tallies import Flood

__all__ = [
    "Checked",
    "Flood",
    "Issued",
    "Ledger",
    "OutdatedError",
    "Policy",
    "Reviser",
    "StaleError",
    "UnknownError",
    "Unreadable",
    "Upload",
]
