"""Keeps an index equal to a catalogue: a snapshot first, then the log."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from copyhound.catalogue.references import Reference
from copyhound.errors import FeaturelessError
from copyhound.findings import Candidate
from copyhound.fingerprint.features import Features
from copyhound.shortlist import Index, SnapshotError
from copyhound.weights import model_version

if TYPE_CHECKING:
    from copyhound.catalogue.catalogue import Catalogue

# Replaying more than this costs a start more than saving a snapshot does.
_WORTH_SAVING = 200


class IndexFollower:
    """Threads may share one. Without a usable snapshot, it rebuilds the index from the catalogue."""

    def __init__(self, catalogue: "Catalogue", snapshots: Path | None = None) -> None:
        self._catalogue = catalogue
        self._lock = threading.RLock()
        self.folder = snapshots and snapshots / f"{catalogue.identity}-{model_version()}"
        """Where the snapshot of this catalogue and this model lies."""
        self.index = Index()
        if self.folder:
            with suppress(SnapshotError):
                self.index = Index.load(self.folder)
        self.sequence = self.saved_sequence = self.index.sequence
        """Every change up to this number is in the index."""

    def catch_up(self) -> int:
        """Apply every change that was made before this call, and return the number reached."""
        store = self._catalogue.store
        with self._lock:
            head = store.head()
            while self.sequence != head:
                changes = store.changes(self.sequence)
                # A gap means that the log was trimmed. No entry at all, that a backup was restored.
                if not changes or changes[0][0] != self.sequence + 1:
                    self._rebuild(head)
                    break
                self._apply({reference_id for _, reference_id in changes})
                self.sequence = changes[-1][0]
                head = max(head, self.sequence)
            return self.sequence

    def search(self, features: Features) -> list[Candidate]:
        """The shortlist in the catalogue as it is now."""
        with self._lock:
            self.catch_up()
            return self.index.search(features)

    def save(self) -> None:
        """Searches go on meanwhile, so the file may hold later changes. Replaying those does no harm."""
        with self._lock:
            folder, index, sequence = self.folder, self.index, self.sequence
        if folder and self.saved_sequence != sequence:
            index.save(folder, sequence)
            self.saved_sequence = sequence

    def refresh(self) -> None:
        """Catch up, and spare the next process the same work if it was much."""
        self.catch_up()
        if not 0 <= self.sequence - self.saved_sequence < _WORTH_SAVING:
            self.save()

    def _apply(self, reference_ids: set[str]) -> None:
        references = self._catalogue.references(sorted(reference_ids))
        for reference_id in reference_ids - references.keys():
            self.index.remove(reference_id)
        for reference in references.values():
            self._put(self.index, reference)

    def _rebuild(self, head: int) -> None:
        """Changes after `head` may be seen here as well. Applying them again does no harm."""
        index = Index()
        for reference in self._catalogue:
            self._put(index, reference)
        self.index, self.sequence = index, head

    def _put(self, index: Index, reference: Reference) -> None:
        if not reference.held:
            # A new model may find too little in a picture that an older one accepted.
            with suppress(FeaturelessError):
                return index.add(reference.id, self._catalogue.works.read_features(reference.sha256))
        return index.remove(reference.id)
