"""What one stage hands to the next."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, field_serializer

from copyhound.catalogue import Request, Rights
from copyhound.findings import Candidate
from copyhound.fingerprint.features import Features
from copyhound.moderation import Unreadable, Upload
from copyhound_workers.database import Append
from copyhound_workers.queue import ORIGIN, Entry


class Check(BaseModel, frozen=True):
    """An upload on its way to a verdict. Its features travel beside it, in binary."""

    kind: Literal["check.v1"] = "check.v1"
    upload: Upload
    cause: Literal["upload", "recheck"] = "upload"
    unreadable: Unreadable | None = None
    sha256: str = ""
    version_id: str | None = None
    """The version that was described, which the event need not have named."""
    sampled: bool = False
    descriptors: str | None = None
    """The blob that holds them, in `all` mode."""
    sequence: int = 0
    candidates: tuple[Candidate, ...] = ()


class Enrolment(BaseModel, frozen=True):
    """A registration or an update, whose claim may have to be searched for among other holders' works."""

    kind: Literal["enrolment.v1"] = "enrolment.v1"
    reference_id: str
    sha256: str | None
    """The deposited picture, or None for an update."""
    rights: Rights
    request: Request

    def request_in(self, entry: Entry) -> Request:
        """The request, made to acknowledge the entry that carries this job."""
        return self.request.model_copy(update={"receipt": entry.receipt()})

    @field_serializer("rights")
    def _only_those_given(self, rights: Rights) -> object:
        return rights.model_dump(mode="json", exclude_unset=True)


_JOB: TypeAdapter[Check | Enrolment] = TypeAdapter(Annotated[Check | Enrolment, Field(discriminator="kind")])


def read(entry: Entry) -> Check | Enrolment:
    return _JOB.validate_json(entry.fields[b"job"])


def features_of(entry: Entry) -> Features:
    return Features.from_bytes(entry.fields[b"features"])


def send(stream: str, job: Check | Enrolment, source: Entry, features: Features | None = None) -> Append:
    fields: dict[str, str | bytes] = {"job": job.model_dump_json().encode(), ORIGIN.decode(): source.origin}
    if features is not None:
        fields["features"] = features.to_bytes()
    return Append(stream, fields)
