"""Checking and submitting pictures, and reading their verdicts."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, JsonValue, TypeAdapter

from copyhound.catalogue.rights import Moment, Name
from copyhound.moderation import Issued, UnknownError
from copyhound.moderation.records import Revision, Standing
from copyhound.verdicts import Verdict
from copyhound_workers.console.api.forms import parse_field
from copyhound_workers.console.backend import Backend, TheBackend, only
from copyhound_workers.messages import UploadErased, UploadRecheck

router = APIRouter(tags=["uploads"])
OptionalName = Annotated[Name | None, Form()]
MOST_METADATA = 8_000
_METADATA: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)


class Accepted(BaseModel):
    upload_id: str


class Verdicts(BaseModel):
    latest: Issued
    revisions: tuple[Revision, ...]


def standing_of(backend: Backend, upload_id: str) -> Standing:
    standing = backend.ledger.standing(upload_id)
    if standing is None:
        raise UnknownError(f"the upload {upload_id!r} has no verdict yet, or no longer has one on record")
    return standing


@router.post("/checks", dependencies=only("platform", "reviewer"))
def check_picture(backend: TheBackend, file: UploadFile, uploader: OptionalName = None) -> Verdict:
    """Judge a picture at once, as a new upload. Nothing is stored and no verdict is published."""
    return backend.check(file.file.read(), uploader)[0]


@router.post("/uploads", status_code=202, dependencies=only("platform"))
def submit_picture(
    backend: TheBackend,
    file: UploadFile,
    upload_id: OptionalName = None,
    uploader: OptionalName = None,
    uploaded_at: Annotated[Moment | None, Form()] = None,
    metadata: Annotated[
        str, Form(max_length=MOST_METADATA, description="JSON, echoed in verdicts.")
    ] = "null",
) -> Accepted:
    """Send a picture through the workers. Its verdict comes on the stream, and can be fetched here."""
    echoed = parse_field("metadata", metadata, _METADATA)
    return Accepted(
        upload_id=backend.client.submit(file.file.read(), upload_id, uploader, uploaded_at, echoed)
    )


@router.get("/uploads/{upload_id:text}", dependencies=only("platform", "reviewer"))
def read_verdicts(backend: TheBackend, upload_id: Name) -> Verdicts:
    """The latest verdict in full, and the revisions that led to it. 404 until the first is out."""
    standing = standing_of(backend, upload_id)
    return Verdicts(latest=standing.issued(), revisions=standing.revisions)


@router.delete("/uploads/{upload_id:text}", status_code=202, dependencies=only("platform"))
def erase_upload(backend: TheBackend, upload_id: Name) -> Accepted:
    """Have the workers delete all that was derived from an upload, its cases included."""
    backend.client.send(UploadErased(upload_id=upload_id))
    return Accepted(upload_id=upload_id)


@router.post("/rechecks/{upload_id:text}", status_code=202, dependencies=only("platform", "reviewer"))
def recheck_upload(backend: TheBackend, upload_id: Name) -> Accepted:
    """Have an upload checked against the catalogue as it is now. It gets a new revision."""
    standing_of(backend, upload_id)
    backend.client.send(UploadRecheck(upload_id=upload_id))
    return Accepted(upload_id=upload_id)
