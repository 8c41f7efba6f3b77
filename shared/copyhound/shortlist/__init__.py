"""From an upload's fingerprints to the few references worth verifying."""

from copyhound.shortlist.index import Index
from copyhound.shortlist.snapshot import SnapshotError

__all__ = ["Index", "SnapshotError"]
