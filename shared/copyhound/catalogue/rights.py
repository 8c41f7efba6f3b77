"""Who holds a work, and who may use it when."""

from datetime import UTC, date, datetime, time
from functools import partial
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

LONGEST_NAME = 1024
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]


def _complete(time_of_day: time, value: object) -> object:
    """Give a bare date a time of day. Left to pydantic, "2024" would be a count of seconds."""
    if isinstance(value, str):
        parse = date.fromisoformat if len(value) <= len("2000-01-01") else datetime.fromisoformat
        try:
            value = parse(value)
        except ValueError:
            raise ValueError("expected a date such as 2024-03-31, or 2024-03-31T18:00:00Z") from None
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime.combine(value, time_of_day)
    return value


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError as error:
        raise ValueError(str(error)) from None


Moment = Annotated[datetime, BeforeValidator(partial(_complete, time.min)), AfterValidator(_in_utc)]
"""A time in UTC, which is assumed where no zone is given. A bare date means the start of that day."""
LastMoment = Annotated[datetime, BeforeValidator(partial(_complete, time.max)), AfterValidator(_in_utc)]
"""As `Moment`, but a bare date means the end of that day."""


def now() -> datetime:
    return datetime.now(UTC)


def in_one_line(error: ValidationError) -> str:
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"]))
    return f"{field}{': ' if field else ''}{first['msg'].removeprefix('Value error, ')}"


class Record(BaseModel):
    """Immutable data that is stored and published as JSON."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True, defer_build=True)


class Licence(Record):
    uploader: Name
    since: Moment | None = Field(default=None, validation_alias="from", serialization_alias="from")
    until: LastMoment | None = None

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.since and self.until and self.until < self.since:
            raise ValueError("the licence ends before it starts")
        return self

    def covers(self, uploader: str | None, moment: datetime) -> bool:
        return uploader == self.uploader and (self.since or moment) <= moment <= (self.until or moment)


class Rights(Record):
    """As a change, only the fields that were given count: `Rights(shadow=True)` keeps the holder."""

    title: Name | None = None
    holder: Name | None = None
    holder_accounts: tuple[Name, ...] = ()
    published_at: Moment | None = None
    licences: tuple[Licence, ...] = ()
    paused_until: Moment | None = None
    shadow: bool = False
    """Matches are counted, and no verdict names the work."""
    free: bool = False
    """Anybody may use the work, and nobody can claim it."""

    def is_paused(self, moment: datetime) -> bool:
        return self.paused_until is not None and moment < self.paused_until

    def changed_by(self, changes: "Rights") -> "Rights":
        given = changes.model_fields_set & Rights.model_fields.keys()
        return self.model_copy(update={name: getattr(changes, name) for name in given})
