"""Foresees what an import would do, by doing it in a sandbox."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from copyhound.catalogue import Answer, Catalogue
from copyhound.catalogue.intake import deposit_file, enrol_entry
from copyhound.catalogue.manifest import Entry
from copyhound.catalogue.rights import now
from copyhound.catalogue.sqlite import SqliteStore
from copyhound.moderation.hindsight import Fetch
from copyhound.moderation.ledger import Ledger
from copyhound.moderation.records import Issued
from copyhound.moderation.reviser import Reviser
from copyhound.moderation.sandbox import Sandbox
from copyhound.shortlist import Index
from copyhound.verdicts import VerdictName


@dataclass(frozen=True)
class Forecast:
    answers: list[Answer]
    floods: list[str]
    """The references that would go into flood."""
    revised: list[tuple[VerdictName | None, Issued]]
    """For each upload that would get a revision, its verdict now and its last one then."""
    past_uploads: int


def rehearse(real: Ledger, fetch: Fetch, entries: Iterable[Entry], index: Index | None = None) -> Forecast:
    """`index` is the catalogue's, as of its own `sequence`. Without it, one is built if it is needed."""
    with tempfile.TemporaryDirectory(prefix="copyhound-") as folder:
        store = Sandbox(real.store, SqliteStore(Path(folder)))
        # Read before the log's head is, so that the real reviser cannot be ahead of the sandbox.
        Reviser.position(store)
        catalogue = Catalogue(store)
        if index is not None:
            catalogue.follower.index, catalogue.follower.sequence = index, index.sequence
        ledger = Ledger(catalogue, real.policy, real.clock)
        reviser = Reviser(ledger, fetch)
        _finish(reviser)  # What is already under way is not the import's doing.
        store.announcements.clear()
        flooding = {flood.reference_id for flood in ledger.floods()}
        answers = [_register(catalogue, entry) for entry in entries]
        _finish(reviser)
        floods = [flood.reference_id for flood in ledger.floods() if flood.reference_id not in flooding]
        return Forecast(answers, floods, _revised(store), len(reviser.past))


def _finish(reviser: Reviser) -> None:
    while reviser.step():
        pass


def _register(catalogue: Catalogue, entry: Entry) -> Answer:
    deposit = deposit_file(catalogue, entry.path, descriptors=False, original=False)
    return enrol_entry(catalogue, entry, deposit, now())


def _revised(store: Sandbox) -> list[tuple[VerdictName | None, Issued]]:
    before: dict[str, VerdictName | None] = {}
    last = {}
    for announcement in store.announcements:
        if announcement.type == "verdict.issued.v1":
            issued = Issued.model_validate_json(announcement.data)
            before.setdefault(issued.upload_id, issued.previous_verdict)
            last[issued.upload_id] = issued
    return [(before[upload_id], issued) for upload_id, issued in last.items()]
