"""What people decided. A decision outlives its upload's record and its case, until the upload is erased."""

from copyhound.catalogue.rights import Moment, Record
from copyhound.catalogue.store import records
from copyhound.moderation.draft import Draft
from copyhound.moderation.keys import digest
from copyhound.moderation.records import Pair, Standing
from copyhound.verdicts import Outcome

DECISIONS = "decisions"
DISMISSALS = "dismissals"
"""Names the decision that two pictures are no copies, which holds whoever uploads the same bytes."""


class Decision(Record):
    outcome: Outcome
    decided_by: str
    decided_at: Moment
    pictures: str
    """Names the two pictures, whatever their ids."""


def _key(standing: Standing, pair: Pair) -> str:
    return digest(standing.upload.upload_id) + standing.case_id(pair)


def pictures_of(upload_sha256: str, reference_sha256: str) -> str:
    return digest(upload_sha256, reference_sha256)


def dismissed(draft: Draft, upload_sha256: str, reference_sha256: str) -> bool:
    return draft.read(DISMISSALS, pictures_of(upload_sha256, reference_sha256)) is not None


def outcome(draft: Draft, standing: Standing, pair: Pair) -> Outcome | None:
    if own := draft.get(DECISIONS, _key(standing, pair), Decision):
        return own.outcome
    return "not_a_copy" if dismissed(draft, str(standing.sha256), pair.reference_sha256) else None


def record(draft: Draft, standing: Standing, pair: Pair, decision: Decision) -> None:
    key = _key(standing, pair)
    draft.put(DECISIONS, key, decision)
    if decision.outcome == "not_a_copy":
        draft.put(DISMISSALS, decision.pictures, key)
    else:
        draft.delete(DISMISSALS, decision.pictures)


def erase(draft: Draft, upload_id: str) -> None:
    for key, value in records(draft.store, DECISIONS, digest(upload_id)):
        draft.delete(DECISIONS, key)
        pictures = Decision.model_validate_json(value).pictures
        if draft.read(DISMISSALS, pictures) == key:
            draft.delete(DISMISSALS, pictures)
