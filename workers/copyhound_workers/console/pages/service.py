"""Checking a picture, looking up an upload, the workers' queues, and tokens."""

from itertools import islice

from fastapi import APIRouter, Query, Request, Response, UploadFile

from copyhound.moderation.evidence import encode_preview
from copyhound_workers import dead_letters
from copyhound_workers.console.api.uploads import OptionalName, standing_of
from copyhound_workers.console.backend import TheBackend, only
from copyhound_workers.console.rendering import render
from copyhound_workers.status import survey

router = APIRouter(dependencies=only("reviewer"))
DEAD_LETTERS_SHOWN = 20


@router.get("/check")
def show_check(request: Request) -> Response:
    return render(request, "check.html")


@router.post("/check")
def show_result(
    request: Request, backend: TheBackend, file: UploadFile, uploader: OptionalName = None
) -> Response:
    verdict, picture = backend.check(file.file.read(), uploader)
    frames = picture.frames if picture else {}
    matched = [match.upload_region.frame for match in verdict.matches if match.upload_region]
    return render(
        request,
        "result.html",
        verdict=verdict,
        name=file.filename,
        previews={number: encode_preview(frames[number]) for number in set(matched or list(frames)[:1])},
        works=backend.catalogue.references(match.reference_id for match in verdict.matches),
    )


@router.get("/upload")
def show_upload(request: Request, backend: TheBackend, upload_id: str = Query(alias="id")) -> Response:
    standing = standing_of(backend, upload_id)
    return render(request, "upload.html", standing=standing, cases=backend.ledger.cases.read(standing.cases))


@router.get("/queues")
def show_queues(request: Request, backend: TheBackend) -> Response:
    return render(
        request,
        "queues.html",
        status=survey(backend.service),
        floods=backend.ledger.floods(),
        letters=list(islice(dead_letters.stored(backend.service.database), DEAD_LETTERS_SHOWN)),
    )


@router.get("/tokens", dependencies=only())
def show_tokens(request: Request, backend: TheBackend) -> Response:
    return render(request, "tokens.html", callers=backend.tokens.callers())
