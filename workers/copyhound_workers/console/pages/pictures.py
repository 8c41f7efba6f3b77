"""Pictures for the pages. Each is a JPEG that copyhound encoded from pixels, never a user's file."""

import io
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Response
from PIL import Image

from copyhound.errors import CopyhoundError
from copyhound.geometry import shrink
from copyhound.moderation import UnknownError
from copyhound.moderation.evidence import Side, encode_preview, read_preview
from copyhound.moderation.overlay import aligned
from copyhound.pipeline import decode_preview
from copyhound_workers.console.backend import Backend, TheBackend, only

router = APIRouter(prefix="/pictures", dependencies=only("reviewer"))
THUMBNAIL_SIDE = 280
Size = Literal["full", "small"]
CaseId = Annotated[str, Path(pattern="^[0-9a-f]{24}$")]


def _jpeg(preview: bytes, size: Size = "full") -> Response:
    if size == "small":
        preview = encode_preview(shrink(decode_preview(preview), THUMBNAIL_SIDE))
    return Response(preview, media_type="image/jpeg", headers={"cache-control": "private, max-age=600"})


def _frozen(backend: Backend, case_id: str, side: Side) -> bytes:
    preview = read_preview(backend.ledger.store, case_id, side)
    if preview is None:
        raise UnknownError("there is no such picture")
    return preview


@router.get("/works/{sha256}")
def work(
    backend: TheBackend, sha256: Annotated[str, Path(pattern="^[0-9a-f]{64}$")], size: Size = "full"
) -> Response:
    try:
        return _jpeg(backend.catalogue.works.preview(sha256), size)
    except CopyhoundError:
        raise UnknownError("there is no such picture") from None


@router.get("/cases/{case_id}/{side}")
def evidence(backend: TheBackend, case_id: CaseId, side: Side, size: Size = "full") -> Response:
    return _jpeg(_frozen(backend, case_id, side), size)


@router.get("/cases/{case_id}/{side}/aligned")
def overlay(backend: TheBackend, case_id: CaseId, side: Side) -> Response:
    match = backend.case(case_id).evidence.match
    if not (match.upload_region and match.reference_region):
        raise UnknownError("these pictures did not align")
    reference = _frozen(backend, case_id, "reference")
    preview, region = reference, match.reference_region
    if side == "upload":
        preview, region = _frozen(backend, case_id, side), match.upload_region
    size = Image.open(io.BytesIO(reference)).size
    return _jpeg(encode_preview(aligned(decode_preview(preview), region, match.reference_region, size)))
