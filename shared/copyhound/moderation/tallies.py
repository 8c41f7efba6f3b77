"""How often each reference has matched, and the guard against one that matches too often."""

from datetime import datetime

from copyhound.catalogue.rights import Moment, Record
from copyhound.moderation.draft import Draft

TALLIES = "tallies"
FLOODS = "floods"
LIFT = 10
"""Each time that a person lifts a flood, the reference may match this many times as often."""


class Tally(Record):
    matches: int = 0
    shadowed: int = 0
    hour: int = 0
    this_hour: int = 0
    last_hour: int = 0
    lifts: int = 0


class Flood(Record):
    """A reference whose matches go to `review` until a person lifts the flood or withdraws it."""

    reference_id: str
    since: Moment
    limit: int
    """The matches an hour that it went past."""


def _tally(draft: Draft, reference_id: str) -> Tally:
    return draft.get(TALLIES, reference_id, Tally) or Tally()


def count_unclaimed(draft: Draft, reference_id: str, *, shadowed: bool) -> None:
    """Count a match that accuses nobody."""
    tally = _tally(draft, reference_id)
    update = {"shadowed": tally.shadowed + 1} if shadowed else {"matches": tally.matches + 1}
    draft.put(TALLIES, reference_id, tally.model_copy(update=update))


def count_claim(draft: Draft, reference_id: str, now: datetime, plausible: int) -> bool:
    """Count a match that accuses somebody, and say whether its reference is in flood."""
    tally = _tally(draft, reference_id)
    hour, into_hour = divmod(int(now.timestamp()), 3600)
    if hour <= tally.hour:
        hour, this_hour, last_hour = tally.hour, tally.this_hour + 1, tally.last_hour
    else:
        this_hour, last_hour = 1, tally.this_hour if hour == tally.hour + 1 else 0
    update = {"matches": tally.matches + 1, "hour": hour, "this_hour": this_hour, "last_hour": last_hour}
    draft.put(TALLIES, reference_id, tally.model_copy(update=update))

    limit = plausible * LIFT**tally.lifts
    # The last sixty minutes, taking the previous hour's matches as evenly spread.
    recent = this_hour + last_hour * (1 - into_hour / 3600)
    if recent > limit and not in_flood(draft, reference_id):
        draft.put(FLOODS, reference_id, Flood(reference_id=reference_id, since=now, limit=limit))
    return in_flood(draft, reference_id)


def in_flood(draft: Draft, reference_id: str) -> bool:
    return draft.read(FLOODS, reference_id) is not None


def lift(draft: Draft, reference_id: str) -> None:
    tally = _tally(draft, reference_id)
    draft.put(TALLIES, reference_id, tally.model_copy(update={"lifts": tally.lifts + 1}))
    draft.delete(FLOODS, reference_id)


def forget(draft: Draft, reference_id: str) -> None:
    draft.delete(TALLIES, reference_id)
    draft.delete(FLOODS, reference_id)
