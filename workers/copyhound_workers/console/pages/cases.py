"""The queues, and one case."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from copyhound.moderation.cases import Order, Status
from copyhound_workers.console.backend import TheBackend, only
from copyhound_workers.console.rendering import link, render

router = APIRouter(dependencies=only("reviewer"))


class Place(BaseModel):
    """Where in which queue a reviewer is."""

    status: Status = "review"
    order: Order = "score"
    reference: str | None = None
    after: str = ""

    @property
    def queue(self) -> dict[str, object]:
        return self.model_dump(exclude={"after"})


ThePlace = Annotated[Place, Query()]


@router.get("/")
def home() -> Response:
    return RedirectResponse("/cases", 303)


@router.get("/cases")
def show_queue(request: Request, backend: TheBackend, place: ThePlace) -> Response:
    return render(
        request,
        "queue.html",
        place=place,
        page=backend.ledger.cases.page(place.status, place.order, place.reference, place.after),
        counts=backend.ledger.cases.counts(place.reference),
        work=backend.catalogue.get(place.reference) if place.reference else None,
        floods=backend.ledger.floods(),
    )


@router.get("/groups")
def show_groups(request: Request, backend: TheBackend, place: ThePlace) -> Response:
    page = backend.ledger.cases.groups(place.status, place.after, 48)
    return render(
        request,
        "groups.html",
        place=place,
        page=page,
        counts=backend.ledger.cases.counts(),
        works=backend.catalogue.references(group.reference_id for group in page.items),
        floods=backend.ledger.floods(),
    )


@router.get("/next")
def next_case(backend: TheBackend, place: ThePlace) -> Response:
    """Chosen now, not when the last page was drawn, so that a case decided meanwhile is passed over."""
    page = backend.ledger.cases.page(place.status, place.order, place.reference, place.after, 1)
    return RedirectResponse(
        link(f"/cases/{page.items[0].id}" if page.items else "/cases", **place.queue), 303
    )


@router.get("/cases/{case_id}")
def show_case(request: Request, backend: TheBackend, case_id: str, place: ThePlace) -> Response:
    case = backend.case(case_id)
    position = case.position("score" if place.reference else place.order)
    return render(
        request,
        "case.html",
        case=case,
        place=place,
        onward=link("/next", after=position if case.status == place.status else "", **place.queue),
        waiting=backend.ledger.cases.count(place.status, place.reference),
        work=backend.catalogue.get(case.reference_id),
    )
