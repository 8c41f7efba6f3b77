"""A registered work, and the requests that change it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from copyhound.catalogue.rights import Moment, Name, Record, Rights, now
from copyhound.catalogue.store import Announcement

MOSTLY = 0.7
"""A claim is void when free content accounts for this share of what it claims."""


class Stamp(Record):
    """Puts the requests about one reference in order, however late each arrives."""

    version: int | None = None
    """The sender's own counter. Where either of two stamps lacks it, their times decide."""
    requested_at: Moment = Field(default_factory=now)

    def precedes(self, other: "Stamp") -> bool:
        if self.version is None or other.version is None:
            return self.requested_at < other.requested_at
        return self.version < other.version

    def followed_by(self, later: "Stamp") -> "Stamp":
        """The stamp to remember: a request without a version does not reset the counter."""
        version = self.version if later.version is None else later.version
        return Stamp(version=version, requested_at=max(self.requested_at, later.requested_at))


class Request(Stamp):
    request_id: str | None = None
    """The event to name in the answer."""
    receipt: str | None = None
    """The message to acknowledge with the commit."""


class Reference(Record):
    id: Name
    sha256: str
    """Of the original file. It names everything that is stored for the picture."""
    rights: Rights = Field(default_factory=Rights)
    registered_at: Moment = Field(default_factory=now)
    conflicts: tuple[str, ...] = ()
    """Other holders' references that this one copies, until a person settles it."""
    settled_by: str | None = None
    stamp: Stamp = Field(default_factory=Stamp)

    @property
    def held(self) -> bool:
        return bool(self.conflicts)

    @property
    def published_at(self) -> datetime:
        return self.rights.published_at or self.registered_at


class Refusal(Exception):  # noqa: N818 - it becomes an answer, and never leaves this package
    """Why a request changes nothing."""


class Answer(Record):
    """What came of a request: the data of the `reference.<outcome>.v1` announcement."""

    outcome: Literal["indexed", "held", "refused", "removed"]
    reference_id: str
    request_id: str | None = None
    reason: str | None = None

    def announcement(self) -> Announcement:
        data = self.model_dump_json(exclude={"outcome"}, exclude_none=True)
        return Announcement(f"reference.{self.outcome}.v1", data)
