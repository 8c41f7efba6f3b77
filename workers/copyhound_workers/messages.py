"""What a platform may send. The engine's `Issued` and `Answer` are what it gets back."""

from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, field_validator

from copyhound.catalogue.rights import Moment, Name, Record, Rights
from copyhound.verdicts import Outcome
from copyhound_workers import events, keys
from copyhound_workers.events import Event, MalformedError

Counter = Annotated[int, Field(ge=0, lt=2**63)]
Note = Annotated[str, Field(max_length=2000)]


class Message(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    kind: ClassVar[str]
    streams: ClassVar[tuple[str, ...]]

    def event(self, event_id: str | None = None) -> str:
        return events.wrap(self.kind, self.model_dump_json(exclude_unset=True), event_id)


class UploadMessage(Message):
    streams = (keys.UPLOADS,)
    upload_id: Name


class UploadCreated(UploadMessage):
    """A picture to check."""

    kind = "upload.created.v1"
    bucket: Name
    key: Name
    version_id: Name | None = None
    uploader: Name | None = None
    uploaded_at: Moment | None = None
    metadata: JsonValue = Field(default=None, description="Echoed in each verdict.")

    @field_validator("version_id", "uploader", "uploaded_at", mode="before")
    @classmethod
    def _empty_is_absent(cls, value: object) -> object:
        return None if value == "" else value


class UploadRecheck(UploadMessage):
    """Check an upload again, against the catalogue as it is now."""

    kind = "upload.recheck.v1"


class UploadErased(UploadMessage):
    """Forget an upload and all that was derived from it."""

    kind = "upload.erased.v1"


class ReviewDecided(UploadMessage):
    """A person's decision on one match."""

    kind = "review.decided.v1"
    reference_id: Name
    expected_revision: Counter
    outcome: Outcome
    decided_by: Name
    note: Note = ""


class ReferenceMessage(Message):
    streams = (keys.REFERENCES, keys.BULK)
    reference_id: Name
    version: Counter | None = Field(
        default=None, description="The sender's own counter, which orders its requests."
    )


class WithRights(ReferenceMessage, Rights):
    @field_validator("holder_accounts", "licences", mode="before")
    @classmethod
    def _null_is_empty(cls, value: object) -> object:
        return () if value is None else value

    @property
    def rights(self) -> Rights:
        return Rights().changed_by(self)


class ReferenceRegistered(WithRights):
    """A work to protect."""

    kind = "reference.registered.v1"
    bucket: Name
    key: Name
    version_id: Name | None = None


class ReferenceUpdated(WithRights):
    """New rights. Only the fields that are given change."""

    kind = "reference.updated.v1"


class ReferenceWithdrawn(ReferenceMessage):
    """A work to protect no longer."""

    kind = "reference.withdrawn.v1"


MESSAGES: dict[str, type[Message]] = {
    events.NAMESPACE + message.kind: message
    for message in (
        UploadCreated,
        UploadRecheck,
        UploadErased,
        ReviewDecided,
        ReferenceRegistered,
        ReferenceUpdated,
        ReferenceWithdrawn,
    )
}


def parse(text: bytes | None, stream: str) -> tuple[Event, Message]:
    if text is None:
        raise MalformedError("the entry has no field named event")
    if len(text) > events.MOST_BYTES:
        raise MalformedError(f"the event has {len(text):,} bytes; the limit is {events.MOST_BYTES:,}")
    try:
        event = Event.model_validate_json(events.without_mark(text))
    except ValidationError as error:
        raise MalformedError.of(error) from None
    message = MESSAGES.get(event.type)
    if message is None:
        raise MalformedError(f"unknown type {event.type[:100]!r}")
    if stream not in message.streams:
        raise MalformedError(f"{event.type} belongs in the stream {message.streams[0]}")
    try:
        return event, message.model_validate(event.data)
    except ValidationError as error:
        raise MalformedError.of(error, "data") from None


class _Ids(BaseModel, coerce_numbers_to_str=True):
    upload_id: Name | None = None
    reference_id: Name | None = None


class Remains(BaseModel):
    """What a malformed event is about, so that its sender still gets an answer."""

    id: Any = None
    type: str
    data: _Ids

    @classmethod
    def of(cls, text: bytes | None) -> "Remains | None":
        try:
            return cls.model_validate_json(events.without_mark(text or b""))
        except ValidationError:
            return None
