"""Searching the catalogue, one reference, and conflicts."""

from fastapi import APIRouter, Query, Request, Response

from copyhound.catalogue import Rights
from copyhound_workers.console.api.references import list_references, reference_of
from copyhound_workers.console.backend import TheBackend, only
from copyhound_workers.console.rendering import render

router = APIRouter(dependencies=only("reviewer"))
CONFLICTS_SHOWN = 20


@router.get("/catalogue")
def show_catalogue(request: Request, backend: TheBackend, search: str = "", after: str = "") -> Response:
    page = list_references(backend, search.strip(), after, 48)
    return render(request, "catalogue.html", page=page, search=search, total=len(backend.catalogue))


@router.get("/reference")
def show_reference(request: Request, backend: TheBackend, reference_id: str = Query(alias="id")) -> Response:
    ledger = backend.ledger
    return render(
        request,
        "reference.html",
        work=reference_of(backend, reference_id),
        tally=ledger.tally(reference_id),
        counts=ledger.cases.counts(reference_id),
        floods=[flood for flood in ledger.floods() if flood.reference_id == reference_id],
    )


@router.get("/register", dependencies=only())
def show_registration(request: Request) -> Response:
    return render(request, "register.html", rights=Rights())


@router.get("/conflicts")
def show_conflicts(request: Request, backend: TheBackend, after: str = "") -> Response:
    every = backend.catalogue.conflicts()
    held = [reference for reference in every if reference.id > after]
    shown = held[:CONFLICTS_SHOWN]
    return render(
        request,
        "conflicts.html",
        held=shown,
        total=len(every),
        after=shown[-1].id if len(held) > len(shown) else None,
        rivals=backend.catalogue.references({key for reference in shown for key in reference.conflicts}),
    )
