"""The queues of cases, decisions, and exports."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from copyhound.catalogue.rights import Name
from copyhound.moderation import Issued
from copyhound.moderation.cases import Case, Order, Status
from copyhound.moderation.export import export_case
from copyhound.text import for_spreadsheet
from copyhound.verdicts import Outcome
from copyhound_workers.console.backend import TheBackend, TheCaller, only
from copyhound_workers.messages import Note

router = APIRouter(tags=["cases"], dependencies=only("reviewer"))
_COLUMNS = "case upload uploader reference title holder score verdict reason changed_at decided_by note"


class Cases(BaseModel):
    cases: list[Case]
    after: str | None


class Decision(BaseModel):
    upload_id: Name
    reference_id: Name
    expected_revision: int
    outcome: Outcome
    note: Note = ""


def _attachment(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}


def _row(case: Case) -> list[str]:
    match, last = case.evidence.match, case.history[-1]
    cells = (
        *(case.id, case.upload_id, case.evidence.upload.uploader),
        *(case.reference_id, match.rights.title, match.rights.holder, str(match.score)),
        *(last.verdict, last.reason, last.at.isoformat(timespec="seconds"), last.decided_by, last.note),
    )
    return [for_spreadsheet(cell or "") for cell in cells]


def _csv(rows: Iterable[list[str]]) -> str:
    text = io.StringIO()
    # Quoted throughout, since some locales' spreadsheets would start a new cell at a semicolon.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


@router.get("/cases")
def list_cases(
    backend: TheBackend,
    status: Status = "review",
    order: Order = "score",
    reference: str | None = None,
    after: str = "",
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Cases:
    """One page of a queue; pass `after` on for the next. One reference's cases always come by score."""
    page = backend.ledger.cases.page(status, order, reference, after, limit)
    return Cases(cases=list(page.items), after=page.after)


@router.get("/cases.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
def export_queue(
    backend: TheBackend, status: Status = "review", order: Order = "score", reference: str | None = None
) -> Response:
    """A whole queue for a spreadsheet."""

    def chunks() -> Iterator[str]:
        yield "\ufeff" + _csv([_COLUMNS.split()])  # The mark tells Excel that this is UTF-8.
        after: str | None = ""
        while after is not None:
            cases, after = backend.ledger.cases.page(status, order, reference, after, 500)
            yield _csv(map(_row, cases))

    return StreamingResponse(chunks(), media_type="text/csv", headers=_attachment(f"cases-{status}.csv"))


@router.get("/cases/{case_id}")
def read_case(backend: TheBackend, case_id: str) -> Case:
    return backend.case(case_id)


@router.get(
    "/cases/{case_id}/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
)
def export_one_case(backend: TheBackend, case_id: str) -> Response:
    """The evidence and the history as one file, for a takedown or an appeal."""
    case = backend.case(case_id)
    bundle = export_case(backend.ledger.store, case)
    return Response(bundle, media_type="application/zip", headers=_attachment(f"case-{case.id}.zip"))


@router.post("/decisions")
def decide(backend: TheBackend, caller: TheCaller, decision: Decision) -> Issued:
    """Decide one match in the token's name. 409 if the upload has had a revision since the expected one."""
    return backend.ledger.decide(**decision.model_dump(), decided_by=caller.name)
